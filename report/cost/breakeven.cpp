#include "report/cost/breakeven.h"

#include <cmath>

#include "report/input/numbers.h"

namespace assay::report {
namespace {

// The sum of the equal yearly payments that repay the purchase, less its resale, with interest.
double capital_recovery(const PurchaseTerms& terms) {
    if (terms.capital_cost == 0) return terms.purchase - terms.resale;
    const double discount = std::pow(1 + terms.capital_cost, -terms.life_years);
    return (terms.purchase - terms.resale * discount) * terms.capital_cost / (1 - discount) * terms.life_years;
}

}  // namespace

BreakEven break_even(const PurchaseTerms& terms) {
    const double hours = terms.life_years * year_hours * terms.availability;
    LifetimeCost cost{.capital = capital_recovery(terms),
                      .power = terms.watts / 1000 * terms.pue * hours * terms.electricity,
                      .space = terms.space * terms.life_years,
                      .support = terms.support * terms.life_years,
                      .staff = terms.staff * terms.life_years};
    cost.total = cost.capital + cost.power + cost.space + cost.support + cost.staff;
    const double owned = cost.total / (terms.gpus * hours);
    const double rented =
        terms.rate * (1 - terms.discount) + terms.rented_storage + terms.rented_egress + terms.rented_staff;
    return {.break_even_utilization = owned / rented,
            .utilization = terms.utilization,
            .owned_per_gpu_hour = owned / terms.utilization,
            .owned_at_full_use = owned,
            .rented_per_gpu_hour = rented,
            .gpu_hours_in_service = terms.gpus * hours,
            .watts = terms.watts,
            .lifetime_cost = cost};
}

}  // namespace assay::report
