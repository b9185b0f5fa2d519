#pragma once

#include "suite/worker/protocol/job.h"
#include "tuning/host/root.h"

namespace assay::suite {

// This machine, unless one of the two is set.
struct Source {
    fs::path root;      // A folder that holds a captured sys/ and proc/.
    fs::path topology;  // hwloc XML.
    bool is_live() const { return root.empty() && topology.empty(); }
};

// Both throw InputError if the source cannot be read.
Machine read_machine(const Source& source = {});
Resources read_resources(const Source& source = {});

}  // namespace assay::suite
