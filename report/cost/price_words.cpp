#include "report/cost/price_words.h"

#include "report/base/text.h"
#include "report/cost/exchange.h"

namespace assay::report {
namespace {

bool are_one_word(const std::string& first, const std::string& second) {
    constexpr std::string_view pairs =
        ",up front,no upfront,partial upfront,all upfront,set up,one time,one off,per term,whole term,";
    return (parse_number<int>(first) && hours_in(second)) || contains(pairs, "," + first + " " + second + ",");
}

// "1y", "3yr" and "36months"
std::optional<std::string> term_named(const std::string& word) {
    const auto cut = std::min(word.find_first_not_of("0123456789"), word.size());
    const auto count = parse_number<int>(word.substr(0, cut));
    const auto hours = hours_in(word.substr(cut));
    if (!count || !hours || *hours < month_hours || *count > 1000) return std::nullopt;
    const int months = *count * (*hours == year_hours ? 12 : 1);
    return months % 12 == 0 ? fmt::format("{}y", months / 12) : fmt::format("{}mo", months);
}

std::optional<PriceBasis> basis_of_word(const std::string& word) {
    const auto among = [&](std::string_view words) { return contains(words, " " + word + " "); };
    if (among(" per a an on bare use unit term list net linux noupfront ")) return PriceBasis{};
    if (among(" price prices cost rate amount fee ")) return PriceBasis{.names_a_price = true};
    if (among(" demand ondemand payg consumption ")) return PriceBasis{.mode = "on-demand"};
    if (among(" spot preemptible ")) return PriceBasis{.mode = "spot"};
    if (among(" committed commit commitment reserved reservation ")) return PriceBasis{.mode = "committed"};
    if (among(" upfront setup once onetime oneoff perterm wholeterm ")) return PriceBasis{.once = true};
    if (word == "partialupfront") return PriceBasis{.payment = "partial-upfront"};
    if (word == "allupfront") return PriceBasis{.payment = "all-upfront"};
    if (word == "convertible") return PriceBasis{.convertible = true};
    if (among(" metal baremetal ")) return PriceBasis{.mode = "bare-metal"};
    if (among(" owned own ")) return PriceBasis{.mode = "owned"};
    if (among(" license licences licenses ")) return PriceBasis{.item = Item::licence};
    if (among(" instance server machine vm ")) return PriceBasis{.per = Per::node};
    if (const auto item = enum_named<Item>(word)) return PriceBasis{.item = item};
    if (const auto per = enum_named<Per>(word)) return PriceBasis{.per = per};
    if (const auto hours = hours_in(word)) return PriceBasis{.hours = hours};
    if (const auto term = term_named(word)) return PriceBasis{.term = *term};
    if (const auto currency = currency_named(word)) return PriceBasis{.currency = *currency};
    return std::nullopt;
}

template <class Value>
void agree(Value& mine, const Value& theirs, const char* what) {
    if (theirs == Value{}) return;
    if (mine != Value{} && mine != theirs)
        throw InputError("the price has two {}, which is ambiguous. Keep one.", what);
    mine = theirs;
}

}  // namespace

std::vector<std::string> price_words(std::string_view text) {
    std::string spaced;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto is_lower = [&](std::size_t at) {
            return at < text.size() && text[at] >= 'a' && text[at] <= 'z';
        };
        if (i > 0 && is_lower(i - 1) && text[i] >= 'A' && text[i] <= 'Z' && is_lower(i + 1)) spaced += ' ';
        spaced += text[i];
    }
    std::vector<std::string> words;
    for (const std::string& word : split(lower(with_plain_spaces(spaced)), " \t\n_-/()[],.*;:\"")) {
        if (!words.empty() && are_one_word(words.back(), word)) {
            words.back() += word;
        } else {
            words.push_back(word);
        }
    }
    return words;
}

std::string currency_mentioned(std::string_view text) {
    for (const std::string& word : split(text, " \t_-/()[],.*;:\"0123456789")) {
        if (lower(word) == "yen") return "JPY";
        if (lower(word) == "euros" || lower(word) == "euro") return "EUR";
        // In lower case, "try" and "pen" are words.
        const bool is_lower_case = word.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos;
        if (const auto currency = currency_named(word); currency && !is_lower_case) return *currency;
    }
    return {};
}

bool gives_no_price(std::string_view cell) {
    constexpr std::string_view words =
        " unavailable notavailable soldout onrequest uponrequest contactus contactsales tbd tba poa ";
    return is_blank(cell) || (cell.size() < 20 && contains(words, " " + squeezed(cell) + " "));
}

void PriceBasis::add(const PriceBasis& other) {
    agree(item, other.item, "items");
    agree(per, other.per, "units");
    agree(hours, other.hours, "periods");
    agree(mode, other.mode, "modes");
    agree(term, other.term, "terms");
    agree(payment, other.payment, "ways of paying");
    convertible = convertible || other.convertible;
    once = once || other.once;
    names_a_price = names_a_price || other.names_a_price;
    // "$" beside "CAD" is one currency.
    std::string theirs = other.currency;
    if (currency.size() == 3) theirs = resolve_currency(theirs, currency);
    if (theirs.size() == 3) currency = resolve_currency(currency, theirs);
    agree(currency, theirs, "currencies");
}

std::string PriceBasis::full_mode() const {
    if (term.empty()) return mode;
    return (mode.empty() ? "committed" : mode) + "-" + term + (convertible ? "-convertible" : "") +
           (payment.empty() ? "" : "-" + payment);
}

std::optional<double> PriceBasis::term_hours() const {
    return term.empty() ? std::nullopt : std::optional(parse_hours(term));
}

std::optional<PriceBasis> price_basis(std::string_view words) {
    std::vector<PriceBasis> meanings;
    for (const std::string& word : price_words(words)) {
        const auto meaning = basis_of_word(word);
        if (!meaning) return std::nullopt;
        meanings.push_back(*meaning);
    }
    PriceBasis basis;
    for (const PriceBasis& meaning : meanings) basis.add(meaning);
    return basis;
}

}  // namespace assay::report
