#include "report/cost/price_exports.h"

#include "report/base/text.h"

namespace assay::report {
namespace {

// Finds a row's cells by their squeezed column names.
class ExportRow {
public:
    explicit ExportRow(const Cells& header) {
        for (std::size_t i = 0; i < header.size(); ++i) places_.emplace(squeezed(header[i]), i);
    }
    void show(const Cells& cells) { cells_ = &cells; }

    bool has(const char* column) const { return places_.contains(column); }
    // From the first of these columns that the file has.
    std::string operator()(const char* column, const char* otherwise = "") const {
        const auto place = places_.find(has(column) ? column : otherwise);
        return place == places_.end() || place->first.empty() ? "" : (*cells_)[place->second];
    }
    // True too if the file says nothing.
    bool starts_with(const char* column, const char* start) const {
        return (*this)(column).empty() || lower((*this)(column)).starts_with(start);
    }

private:
    std::map<std::string, std::size_t, std::less<>> places_;
    const Cells* cells_ = nullptr;
};

// A reserved instance has two rows: its hours, and its upfront fee, whose unit is "Quantity".
PriceRow aws_row(const ExportRow& row) {
    const bool is_plain =
        row.starts_with("productfamily", "compute instance") && row.starts_with("operatingsystem", "linux") &&
        row.starts_with("tenancy", "shared") && row.starts_with("preinstalledsw", "na") &&
        row.starts_with("capacitystatus", "used") && row.starts_with("marketoption", "ondemand") &&
        row.starts_with("licensemodel", "no license") && !contains(row("locationtype"), "Outposts") &&
        !contains(row("operatingsystem"), " with ");
    if (!is_plain || row("instancetype").empty()) return {};
    return {{"instance", row("instancetype")},
            {"region", row("regioncode", "location")},
            {"mode", row("termtype") + (lower(row("offeringclass")) == "convertible" ? " convertible" : "")},
            {"term", row("leasecontractlength")},
            {"purchase option", row("purchaseoption")},
            {"unit", lower(row("unit")) == "quantity" ? "upfront" : row("unit")},
            {"price", row("priceperunit")},
            {"currency", row("currency")},
            {"gpus", parse_number<unsigned>(row("gpu")) ? row("gpu") : ""},
            {"date", row("effectivedate")}};
}

PriceRow azure_row(const ExportRow& row) {
    const std::string product = lower(row("productname"));
    const std::string meter = lower(row("skuname") + " " + row("metername"));
    const std::string type = row("type", "pricetype");
    if (!row.starts_with("servicename", "virtual machines") || row("armskuname").empty() ||
        contains(product, "windows") || contains(squeezed(product), "cloudservices") ||
        contains(meter, "low priority") || lower(type).starts_with("devtest"))
        return {};
    return {{"provider", "azure"},
            {"instance", row("armskuname")},
            {"region", row("armregionname", "location")},
            {"mode", contains(meter, "spot") ? "spot" : type},
            {"term", row("reservationterm")},
            {"unit", row("unitofmeasure")},
            {"price", row("retailprice", "unitprice")},
            {"currency", row("currencycode")},
            {"date", row("effectivestartdate")}};
}

// SkyPilot's catalog for Google Cloud prices GPUs in rows of their own, which name no instance type.
PriceRow skypilot_row(const ExportRow& row) {
    const bool is_machine = !row("instancetype").empty();
    const auto unless_zero = [&](const char* column) {
        return is_machine && parse_number<double>(row(column)) == 0.0 ? "" : row(column);
    };
    return {{"item", is_machine ? "compute" : "accelerator"},
            {"instance", is_machine ? row("instancetype") : "any"},
            {"accelerator", row("acceleratorname")},
            {"gpus", row("acceleratorcount")},
            {"region", row("region")},
            {"zone", row("availabilityzone")},
            {"on-demand USD per hour", unless_zero("price")},
            {"spot USD per hour", unless_zero("spotprice")}};
}

// Each cell names its period. The lowest spot price of any zone is ignored, as it is not safe to plan with.
PriceRow vantage_row(const ExportRow& row) {
    const std::string gpus = row("gpus").substr(0, row("gpus").find_first_of("X "));
    return {{"instance", row("name").starts_with("Standard ") ? row("name") : row("apiname")},
            {"gpus", parse_number<unsigned>(gpus) ? gpus : ""},
            {"on-demand price", row("ondemand", "linuxondemandcost")},
            {"committed price", row("linuxreservedcost")},
            {"spot price", row("linuxspotaveragecost", "linuxspotcost")}};
}

}  // namespace

ExportReader export_reader_for(const Cells& header) {
    const auto has = [&](const char* names) { return find_column(header, names).has_value(); };
    PriceRow (*read)(const ExportRow&) = nullptr;
    if (has("termtype") && has("priceperunit") && has("instancetype")) read = aws_row;
    if (has("armskuname") && has("retailprice unitprice") && has("unitofmeasure")) read = azure_row;
    if (has("instancetype") && has("acceleratorname") && has("price") && has("spotprice") && has("gpuinfo"))
        read = skypilot_row;
    if (has("name") && has("apiname") && has("ondemand linuxondemandcost")) read = vantage_row;
    if (read == nullptr) return {};
    return [read, row = ExportRow(header)](const Cells& cells) mutable {
        row.show(cells);
        PriceRow values = read(row);
        // The columns that people add to an export, to say what it leaves out.
        for (const char* column : {"provider", "region", "term", "currency", "source", "date"}) {
            const auto own = std::ranges::find(values, column, &PriceRow::value_type::first);
            if (values.empty() || !row.has(column) || (own != values.end() && !own->second.empty())) continue;
            (own == values.end() ? values.emplace_back(column, "") : *own).second = row(column);
        }
        return values;
    };
}

}  // namespace assay::report
