#include "report/input/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "report/base/error.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr auto none = std::string_view::npos;

struct NumberParts {
    std::string before, number, after;
};

// Wide spaces and apostrophes all group thousands, so they become one plain space.
std::string with_plain_spaces(std::string_view text) {
    std::string plain(text);
    for (const std::string_view space : {"\u00A0", "\u202F", "\u2009", "\u2019", "'"}) {
        for (auto at = plain.find(space); at != none; at = plain.find(space))
            plain.replace(at, space.size(), " ");
    }
    return plain;
}

NumberParts parts_of(std::string_view written) {
    const std::string text = with_plain_spaces(written);
    auto first = text.find_first_of(digits);
    if (first == none) return {text, "", ""};
    if (first > 0 && (text[first - 1] == '.' || text[first - 1] == ',')) --first;
    auto end = std::min(text.find_first_not_of("0123456789., ", first), text.size());
    if (end < text.size() && (text[end] == 'e' || text[end] == 'E')) {
        const auto power = text.find_first_not_of("+-", end + 1);
        if (power != none && contains(digits, text.substr(power, 1)))
            end = std::min(text.find_first_not_of(digits, power), text.size());
    }
    return {trim(text.substr(0, first)), trim(text.substr(first, end - first)), trim(text.substr(end))};
}

// "1,234", but not "0,234", "1234,567" or "1,23".
bool has_two_readings(std::string_view number) {
    const auto mark = number.find_first_not_of(digits);
    return mark >= 1 && mark <= 3 && number[0] != '0' && number.size() == mark + 4 &&
           contains(".,", number.substr(mark, 1)) && number.find_first_not_of(digits, mark + 1) == none;
}

// If a number has both a point and a comma, the last is the decimal mark. A repeated mark groups thousands.
std::optional<Decimal> mark_of(std::string_view number) {
    const auto last = number.find_last_of(".,");
    if (last == none || has_two_readings(number)) return std::nullopt;
    const bool repeated = number.find(number[last]) != last;
    return (number[last] == '.') != repeated ? Decimal::point : Decimal::comma;
}

std::optional<double> value_of(std::string_view number, char mark) {
    const auto cut = std::min(number.find(mark), number.size());
    const std::vector<std::string> groups = split(number.substr(0, cut), "., ");
    for (std::size_t i = 1; i < groups.size(); ++i) {
        const bool lakh = groups[i].size() == 2 && i + 1 < groups.size() && groups.size() <= 4;
        if ((groups[i].size() != 3 && !lakh) || groups[0].size() > 3) return std::nullopt;
    }
    std::string plain = join(groups, "");
    if (cut < number.size()) plain += "." + std::string(number.substr(cut + 1));
    return parse_number<double>(plain);
}

char decimal_mark(const std::string& number, Decimal decimal) {
    if (!has_two_readings(number)) return mark_of(number) == Decimal::comma ? ',' : '.';
    if (decimal == Decimal::comma) return ',';
    if (decimal == Decimal::point || (decimal == Decimal::usual && contains(number, "."))) return '.';
    const auto halves = split(number, ".,");
    throw InputError("'{0}' is ambiguous: it could be {1}{2} or {1}.{2}. Write {1}{2} or {1}.{2}0{3}.", number,
                     halves[0], halves[1],
                     decimal == Decimal::usual ? "" : "; for a whole file, add --decimal point or comma");
}

std::string in_capitals(std::string text) {
    for (char& letter : text) {
        if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
    }
    return text;
}

}  // namespace

std::optional<std::string> currency_named(std::string_view text) {
    using Sign = std::pair<std::string_view, const char*>;
    constexpr std::array signs{Sign{"$", "$"},     Sign{"¥", "¥"},     Sign{"KR", "kr"},   Sign{"€", "EUR"},
                               Sign{"£", "GBP"},   Sign{"₹", "INR"},   Sign{"₩", "KRW"},   Sign{"US$", "USD"},
                               Sign{"C$", "CAD"},  Sign{"CA$", "CAD"}, Sign{"A$", "AUD"},  Sign{"AU$", "AUD"},
                               Sign{"R$", "BRL"},  Sign{"S$", "SGD"},  Sign{"HK$", "HKD"}, Sign{"NZ$", "NZD"},
                               Sign{"EURO", "EUR"}};
    constexpr std::string_view codes =
        "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW KZT MXN "
        "MYR "
        "NGN NOK NZD PHP PKR PLN QAR RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR";
    std::string name = in_capitals(trim(text));
    for (const auto& [sign, code] : signs) {
        if (name == sign) return code;
    }
    if (name.size() == 3 && !contains(name, " ") && contains(codes, name)) return name;
    return std::nullopt;
}

Amount read_amount(std::string_view text, Decimal decimal) {
    const auto [before, number, after] = parts_of(text);
    if (!number.empty() && (contains(before, "-") || contains(before, "\u2212") || before.starts_with('(')))
        throw InputError("'{}' is below zero. Give zero or more.", shorten(text, 60));
    const auto value = number.empty() ? std::nullopt : value_of(number, decimal_mark(number, decimal));
    const auto leading = currency_named(before);
    if (!value || *value > 1e18 || (!before.empty() && before != "+" && !leading))
        throw InputError("'{}' is not a number. Write one such as 1234.50.", shorten(text, 60));

    Amount amount{*value, leading.value_or(""), after};
    const auto word_end = std::min(after.find_first_of(" /"), after.size());
    if (const auto trailing = currency_named(after.substr(0, word_end))) {
        if (amount.currency.size() == 3 && amount.currency != *trailing)
            throw InputError("'{}' names two currencies. Keep one.", shorten(text, 60));
        amount.currency = *trailing;
        amount.unit = trim(after.substr(word_end));
    }
    return amount;
}

double read_number(std::string_view text, Decimal decimal) {
    if (const auto whole = parse_number<unsigned>(text)) return *whole;
    const Amount amount = read_amount(text, decimal);
    if (!amount.currency.empty() || !amount.unit.empty())
        throw InputError("'{}' is not a plain number. Leave out its sign or unit.", shorten(text, 60));
    return amount.value;
}

double read_share(std::string_view text) {
    const Amount amount = read_amount(text);
    const double share = amount.unit == "%" ? amount.value / 100 : amount.value;
    if (share > 1 || !amount.currency.empty() || (!amount.unit.empty() && amount.unit != "%"))
        throw InputError("'{}' is not a fraction from 0 to 1. Write it as 0.85 or 85%.", text);
    return share;
}

std::optional<Decimal> decimal_shown(std::string_view text) { return mark_of(parts_of(text).number); }

bool is_blank(std::string_view cell) {
    constexpr std::array words{"",   "-",    "--",  "\u2013", "\u2014", "n/a",
                               "na", "#n/a", "nan", "null",   "none",   "unknown"};
    return cell.size() <= 7 && std::ranges::count(words, lower(cell)) > 0;
}

std::string grouped(double value, int decimals) {
    std::string text = fmt::format("{:.{}f}", std::abs(value), decimals);
    for (auto at = std::min(text.find('.'), text.size()); at > 3; at -= 3) text.insert(at - 3, ",");
    return value < 0 && text.find_first_of("123456789") != none ? "-" + text : text;
}

}  // namespace assay::report
