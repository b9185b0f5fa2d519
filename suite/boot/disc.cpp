#include "suite/boot/disc.h"

#include <fcntl.h>
#include <unistd.h>

#include "report/base/text.h"
#include "suite/serve/protocol/disc_note.h"

namespace assay::suite {

std::optional<NamedCollector> collector_on_disc(const fs::path& device) {
    const Descriptor drive = open_file(device, O_RDONLY);
    std::string sector(2048, '\0');
    if (pread(drive.get(), sector.data(), sector.size(), volume_descriptor_offset) != std::ssize(sector) ||
        !sector.starts_with(volume_descriptor_start))
        return std::nullopt;
    const std::vector<std::string> words =
        split(sector.substr(disc_note_offset - volume_descriptor_offset, disc_note_bytes), " ");
    if (words.size() != 3 || words[0] != disc_note_word) return std::nullopt;
    return NamedCollector{words[1], words[2]};
}

}  // namespace assay::suite
