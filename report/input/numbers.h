#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/input/durations.h"

// Numbers as people write them. The readers throw InputError, without a place: the caller knows it.
namespace assay::report {

// Decides how to read "1,234" and "1.234". Under `usual`, which is for flags, the second is a fraction and the
// first is refused.
enum class Decimal { unknown, usual, point, comma };

struct Amount {
    double value = 0;
    std::string currency;  // A code, a sign that several currencies share ("$"), or nothing.
    std::string unit;      // What followed: "/GPU/hr".
};

// "1.234,50 €", "USD 1,234.50/month", "1 234.5"
Amount read_amount(std::string_view text, Decimal decimal = Decimal::usual);
// With no currency and no unit, and not below zero.
double read_number(std::string_view text, Decimal decimal = Decimal::usual);
// "85%" or "0.85", from 0 to 1.
double read_share(std::string_view text);

// The decimal mark of `text`, if only one reading is possible.
std::optional<Decimal> decimal_shown(std::string_view text);
// "eur" and "€" give "EUR". Nothing if `text` is not a currency.
std::optional<std::string> currency_named(std::string_view text);
// Empty, "-", "n/a" and the like.
bool is_blank(std::string_view cell);
// For people: "2,657,440.00".
std::string grouped(double value, int decimals = 2);

}  // namespace assay::report
