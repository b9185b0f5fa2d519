#include "tuning/journal/boot_changes.h"

#include "report/base/json.h"
#include "tuning/knobs/acs.h"

namespace assay::tuning {
namespace {

constexpr const char* boot_owner = "image";
constexpr const char* boot_changes_file = "run/assay/boot-changes.json";

}  // namespace

void make_boot_changes(const Root& root, PlatformKind platform) {
    if (platform != PlatformKind::bare_metal) return;
    std::vector<Change> changes = Tuner(root, boot_owner).apply({{acs_knob, ""}});
    if (changes.empty()) return;
    for (Change& change : changes) {
        change.kept = false;
        if (!change.reason) change.reason = "the image's kernel had set it; cleared until the boot ends";
    }
    replace_file(root / boot_changes_file, to_json(changes));
}

std::vector<Restored> restore_boot_changes(const Root& root) {
    std::vector<Restored> results;
    if (Journal::has_entries(root)) {
        Tuner tuner(root, boot_owner);
        results = tuner.restore(tuner.owners_checkpoint());
    }
    fs::remove(root / boot_changes_file);
    return results;
}

std::vector<Change> boot_changes(const Root& root) {
    const MaybeText text = root.text(boot_changes_file);
    return text ? from_json<std::vector<Change>>(*text, root / boot_changes_file) : std::vector<Change>();
}

bool has_tuning(const Root& root) try {
    return std::ranges::any_of(split(root.text(journal_file).value_or(""), "\n"), [](const std::string& line) {
        return from_json<JournalEntry>(line, journal_file).owner != boot_owner;
    });
} catch (const InputError&) {
    return true;  // A damaged line could have been any change.
}

}  // namespace assay::tuning
