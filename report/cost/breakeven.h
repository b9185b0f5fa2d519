#pragma once

#include "report/base/fields.h"

namespace assay::report {

struct PurchaseTerms {
    // For the whole purchase.
    double gpus = 1;
    double purchase = 0;
    double resale = 0;
    double life_years = 0;
    double capital_cost = 0;  // The yearly interest rate, as a fraction.
    double watts = 0;
    double pue = 1;
    double electricity = 0;                    // For a kWh.
    double space = 0, support = 0, staff = 0;  // Each for a year.
    double availability = 1;                   // The fraction of its life that it is in service.
    double utilization = 1;
    // For a rented GPU-hour.
    double rate = 0;
    double discount = 0;
    double rented_storage = 0, rented_egress = 0, rented_staff = 0;
};

struct LifetimeCost {
    double capital = 0, power = 0, space = 0, support = 0, staff = 0, total = 0;
    ASSAY_FIELDS(capital, power, space, support, staff, total)
};

struct BreakEven {
    double break_even_utilization = 0;  // Over 1 if owning never pays.
    double utilization = 0;
    double owned_per_gpu_hour = 0;  // For each GPU-hour that is used, at that utilization.
    double owned_at_full_use = 0;
    double rented_per_gpu_hour = 0;
    double gpu_hours_in_service = 0;
    double watts = 0;
    LifetimeCost lifetime_cost;
    ASSAY_FIELDS(break_even_utilization, utilization, owned_per_gpu_hour, owned_at_full_use,
                 rented_per_gpu_hour, gpu_hours_in_service, watts, lifetime_cost)
};

BreakEven break_even(const PurchaseTerms& terms);

}  // namespace assay::report
