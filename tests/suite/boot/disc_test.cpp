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

TEST(Discs, OnlyAServedIsoInADriveNamesTheCollector) {
    const Tree tree;
    const std::string served = iso_with_note("assay-collector http://10.0.0.1:8629 SHA256:abc");
    for (const std::string name : {"sda", "sr0", "sr1"}) tree.put("sys/block/" + name + "/size", "1");
    tree.put("dev/sda", served);  // udev does not know it as an ISO, so it is not opened.
    tree.put("dev/sr0", "");
    EXPECT_FALSE(read_discs(tree.root()).any);

    tree.put("dev/sr0", iso_with_note(""));
    EXPECT_TRUE(read_discs(tree.root()).any);
    EXPECT_FALSE(read_discs(tree.root()).collector);

    tree.put("dev/sr1", served);
    const NamedCollector named = read_discs(tree.root()).collector.value();
    EXPECT_EQ(named.url, "http://10.0.0.1:8629");
    EXPECT_EQ(named.key, "SHA256:abc");
}

}  // namespace
}  // namespace assay::suite
