#include "suite/boot/disc.h"

#include "suite/serve/protocol/disc_note.h"
#include "tests/support.h"

namespace assay::suite {
namespace {

std::string iso_with_note(std::string note) {
    std::string iso(2 * volume_descriptor_offset, '\0');
    iso.replace(volume_descriptor_offset, volume_descriptor_start.size(), volume_descriptor_start);
    note.resize(disc_note_bytes, ' ');
    return iso.replace(disc_note_offset, disc_note_bytes, note);
}

TEST(Discs, OnlyAServedIsoNamesTheCollector) {
    const Tree tree;
    for (const std::string& content : {std::string(), iso_with_note("")}) {
        tree.put("sr0", content);
        EXPECT_FALSE(collector_on_disc(tree.path() / "sr0"));
    }
    tree.put("sr0", iso_with_note("assay-collector http://10.0.0.1:8629 SHA256:abc"));
    const NamedCollector named = collector_on_disc(tree.path() / "sr0").value();
    EXPECT_EQ(named.url, "http://10.0.0.1:8629");
    EXPECT_EQ(named.key, "SHA256:abc");
}

}  // namespace
}  // namespace assay::suite
