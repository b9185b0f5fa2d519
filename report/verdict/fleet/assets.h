#pragma once

#include "report/record/repairs.h"

// Which part is in which node, and which part a finding is about.
namespace assay::report {

struct FittedPart {
    Asset asset;
    std::vector<std::string> subjects;  // What findings call it.
    int since = 0;                      // The first round that found it in this node.
};
using FittedParts = std::vector<FittedPart>;

// The node itself comes first.
FittedParts fitted_parts(const Report& report);

// The same text wherever the part is fitted. Empty if the part cannot be told from another.
std::string identity_of(const Asset& part);
// Parts without an identity are the same if they are in the same slot.
bool is_same_part(const Asset& a, const Asset& b);
const FittedPart* find_fitted(const FittedParts& parts, const Asset& part);
// A fault of a GPU, a disk or a memory module lies in that part. That of a node or a port may lie in anything
// around it, such as a fan or a cable.
bool holds_its_fault(const Asset& part);
// Whether `text` is the part's serial or UUID, as a person or a spreadsheet may write it.
bool is_serial_of(std::string_view text, const Asset& part);
// "GPU NVIDIA H100 80GB HBM3, serial 1650124014249, in 0000:9b:00.0"
std::string describe_asset(const Asset& part);

// The part that each finding is about. A faulty GPU also takes the findings that follow from it: those of its
// pairs, and of collectives. `removed` is searched if none of `parts` has the subject.
std::vector<Asset> parts_at_fault(const std::string& node, const FittedParts& parts, const FittedParts& removed,
                                  const std::vector<Finding>& findings);

}  // namespace assay::report
