#pragma once

#include "report/base/fields.h"
#include "report/input/sheet.h"

namespace assay::report {

// `accelerator` is for GPUs that are priced separately from the machine that holds them.
enum class Item { compute, storage, egress, licence, staff, accelerator };
constexpr auto names(Item) {
    return std::array{"compute", "storage", "egress", "licence", "staff", "accelerator"};
}

enum class Per { node, gpu, core, socket, gb, tb, gibibyte, tebibyte };
constexpr auto names(Per) { return std::array{"node", "gpu", "core", "socket", "gb", "tb", "gib", "tib"}; }

// What a price is for, as far as the words of a header, a cell or a flag say.
struct PriceBasis {
    std::optional<Item> item;
    std::optional<Per> per;
    std::optional<double> hours;
    std::string mode;     // on-demand, spot, committed, bare-metal or owned
    std::string term;     // "1y"
    std::string payment;  // partial-upfront or all-upfront
    std::string currency;
    bool convertible = false;
    bool once = false;  // It is paid once, for the whole term.
    bool names_a_price = false;

    // Throws InputError where the two disagree.
    void add(const PriceBasis& other);
    // "committed-1y", "committed-3y-convertible-all-upfront"
    std::string full_mode() const;
    std::optional<double> term_hours() const;
};

// In lower case. "PricePerHour" is three words; "GiB", "3 years" and "all upfront" are one each.
std::vector<std::string> price_words(std::string_view text);
// Of "month_1y", "USD per GPU-hour" or "Spot price". Nothing if a word is unknown.
std::optional<PriceBasis> price_basis(std::string_view words);
// The currency that free text names by a code, a sign or a word. Empty if it names none.
std::string currency_mentioned(std::string_view text);
// Empty, "unavailable", "on request" and the like.
bool gives_no_price(std::string_view cell);

}  // namespace assay::report
