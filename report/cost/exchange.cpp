#include "report/cost/exchange.h"

#include "report/base/text.h"
#include "report/input/sheet.h"

namespace assay::report {

std::string currency_code(std::string_view text) {
    if (const auto known = currency_named(text)) return resolve_currency(*known, "");
    std::string code = lower(trim(text));
    if (code.size() != 3 || code.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
        throw InputError("'{}' is not a currency. Give three letters, such as EUR.", text);
    for (char& letter : code) letter = static_cast<char>(letter - 'a' + 'A');
    return code;
}

std::string resolve_currency(const std::string& written, const std::string& context) {
    if (written.size() == 3) return written;
    if (written.empty()) return context;
    const std::string sharers = written == "$"    ? "USD, CAD, AUD, NZD, SGD, HKD, TWD, MXN"
                                : written == "kr" ? "DKK, ISK, NOK, SEK"
                                                  : "JPY, CNY";
    if (!context.empty() && contains(sharers, context)) return context;
    if (written == "$") return "USD";
    throw InputError("'{}' is ambiguous: it could be {}. Write the code, or add --currency.", written, sharers);
}

Exchange::Exchange(const std::string& currency, const std::vector<std::string>& rates) {
    if (!currency.empty())
        currency_ = asked_for_ = at_place("--currency", [&] { return currency_code(currency); });
    if (!rates.empty() && currency.empty())
        throw InputError("--exchange needs --currency, to say what the rates convert to.");
    for (const std::string& rate : rates) {
        at_place("--exchange", [&] {
            const std::vector<std::string> halves = split(rate, "=");
            if (halves.size() != 2 || read_number(halves[1]) <= 0)
                throw InputError("'{}' is not a rate. Write EUR=1.08 if one EUR is 1.08 {}.", rate, currency_);
            rates_[currency_code(halves[0])] = read_number(halves[1]);
        });
    }
}

double Exchange::convert(double value, const std::string& from) {
    const std::string code = resolve_currency(from, currency_);
    if (currency_.empty()) currency_ = code;
    if (code == currency_) return value;
    if (!rates_.contains(code)) {
        throw InputError(
            "Prices are in both {0} and {1}, and currencies are never mixed without a rate. Add "
            "--currency {0} --exchange {1}=RATE.",
            currency_, code);
    }
    used_[code] = rates_.at(code);
    return value * rates_.at(code);
}

std::vector<std::string> Exchange::notes() const {
    std::vector<std::string> notes;
    notes.reserve(used_.size());
    for (const auto& [code, rate] : used_)
        notes.push_back(fmt::format("Converted at 1 {} = {} {}.", code, rate, currency_));
    return notes;
}

}  // namespace assay::report
