#pragma once

#include "suite/catalog/schedule.h"
#include "suite/inventory/inventory.h"
#include "suite/settings/settings.h"
#include "tuning/profiles/profile.h"

namespace assay {

// What a run will do, worked out before it touches anything.
struct Agenda {
    Machine machine;
    Resources resources;
    Storage storage;
    Plan plan;
    Profile profile;  // Without the trials that would change nothing here.
    Selection selection;
    std::vector<Step> steps;  // Of one phase, on the machine as it stands.

    double predicted_seconds() const;
};

// Throws InputError.
Agenda make_agenda(const Settings& settings, const Source& source = {}, Stage stage = Stage::alone);

// Notes what the machine has for the RDMA and libfabric probes.
void note_fabric(const Inventory& inventory, Selection& selection);

// Nothing outside Assay's own image.
std::optional<ImageIdentity> image_identity();

}  // namespace assay
