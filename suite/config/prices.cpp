#include "suite/config/prices.h"

#include "report/cost/quote.h"

namespace assay::suite {

std::vector<std::string> apply_price_sheet(Settings& settings, const Machine& machine) {
    if (settings.prices.empty()) {
        for (const auto& [name, value] : settings.given) {
            if (setting_named(name).pricing == Pricing::sheet_option)
                throw InputError("--{} is for a price sheet. Add --prices FILE.", name);
        }
        return {};
    }
    if (settings.price)
        throw InputError("Both a price and a price sheet are given. Keep one of --price and --prices.");
    const bool currency_given =
        std::ranges::any_of(settings.given, [](const auto& given) { return given.first == "currency"; });
    Exchange exchange(currency_given ? settings.currency : "", settings.exchange);
    const PriceSheet sheet = read_price_sheet(settings.prices, settings.sheet, exchange.asked_for());
    Offering offering = offering_of(machine, settings.labels);
    offering.stored_gb = settings.stored_gb;
    offering.egress_gb = settings.egress_gb;
    const auto quote = find_quote(sheet, offering, settings.price_mode, exchange);
    if (!quote) throw InputError("{}", no_quote(sheet, offering, settings.price_mode));

    settings.price = quote->price.per_hour;
    settings.currency = quote->price.currency;
    settings.quoted = quote->price;
    std::vector<std::string> notes = quote->notes;
    std::ranges::copy(exchange.notes(), back_inserter(notes));
    return notes;
}

}  // namespace assay::suite
