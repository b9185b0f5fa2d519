#pragma once

#include "tuning/journal/tuner.h"

// What the image changes for a whole boot, so that its own kernel causes no fault. The changes are journalled
// like any other, but they do not count as tuning: they apply in both phases, and stay after each run.
namespace assay::tuning {

// Only for the image. It changes nothing except on bare metal.
void make_boot_changes(const Root& root, PlatformKind platform);
// Also undoes what a run that was killed has left.
std::vector<Restored> restore_boot_changes(const Root& root);

// The changes of this boot, including refused ones, for a report to list. None is marked as kept.
std::vector<Change> boot_changes(const Root& root);
// Whether the journal holds any other change. It does not wait for the journal's lock.
bool has_tuning(const Root& root);

}  // namespace assay::tuning
