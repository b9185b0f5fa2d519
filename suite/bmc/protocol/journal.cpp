#include "suite/bmc/protocol/journal.h"

#include "report/base/json.h"

namespace assay::suite {

BmcJournal BmcJournal::load(const BmcRequest& request) {
    const fs::path path = request.journal;
    BmcJournal journal = fs::exists(path) ? from_json<BmcJournal>(read_file(path), path) : BmcJournal();
    journal.address = request.address.text();
    journal.file = path;
    return journal;
}

void BmcJournal::save() const {
    if (boot || media) {
        replace_file(file, to_json(*this));
    } else {
        fs::remove(file);
    }
}

}  // namespace assay::suite
