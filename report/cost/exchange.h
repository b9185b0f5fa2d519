#pragma once

#include <map>
#include <vector>

#include "report/input/numbers.h"

namespace assay::report {

// Keeps all the amounts of one result in one currency: the one that was asked for, or else the first that is
// named.
class Exchange {
public:
    // `rates` are as "EUR=1.08": one euro is 1.08 of `currency`. Throws InputError.
    Exchange() = default;
    explicit Exchange(const std::string& currency, const std::vector<std::string>& rates = {});

    // Throws InputError for a second currency that has no rate.
    double convert(double value, const std::string& from);
    std::string currency() const { return currency_.empty() ? "USD" : currency_; }
    // Empty if no currency was asked for.
    const std::string& asked_for() const { return asked_for_; }
    // The rates that were used.
    std::vector<std::string> notes() const;

private:
    std::string asked_for_, currency_;
    std::map<std::string, double> rates_, used_;
};

// A currency's code, from any three letters or a sign of its own. Throws InputError.
std::string currency_code(std::string_view text);
// The code for `written`, which may be a sign that currencies share. `context` is a code, or empty.
std::string resolve_currency(const std::string& written, const std::string& context);

}  // namespace assay::report
