#include "suite/boot/disc.h"

#include <fcntl.h>
#include <unistd.h>

#include "suite/serve/protocol/disc_note.h"
#include "tuning/host/block.h"

namespace assay::suite {

Discs read_discs(const Root& root) {
    Discs discs;
    for (const std::string& name : root.list("sys/block")) {
        if (!name.starts_with("sr") && udev_property(root, "sys/block/" + name, "ID_FS_TYPE") != "iso9660")
            continue;
        const Descriptor drive = open_file(root / "dev" / name, O_RDONLY);
        std::string sector(2048, '\0');
        if (pread(drive.get(), sector.data(), sector.size(), volume_descriptor_offset) != std::ssize(sector) ||
            !sector.starts_with(volume_descriptor_start))
            continue;
        discs.any = true;
        const std::vector<std::string> words =
            split(sector.substr(disc_note_offset - volume_descriptor_offset, disc_note_bytes), " ");
        if (words.size() == 3 && words[0] == disc_note_word) discs.collector = {words[1], words[2]};
    }
    return discs;
}

}  // namespace assay::suite
