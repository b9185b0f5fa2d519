#pragma once

#include "tuning/host/root.h"

// Whatever a knob reads and writes, by the key that the journal keeps. A key is a file under sys/, proc/sys/
// or proc/irq/, or else starts with the prefix of a kind of control that is not a file.
namespace assay::tuning {

struct ControlKind {
    const char* prefix;  // "nic:"
    // Each gets the key without the prefix.
    std::optional<std::string> (*read)(const Root& root, const std::string& name);
    std::error_code (*write)(const Root& root, const std::string& name, const std::string& value);
};

bool is_control(const std::string& key);
std::optional<std::string> read_control(const Root& root, const std::string& key);
std::error_code write_control(const Root& root, const std::string& key, const std::string& value);
// An interrupt disappears when its queue is removed, and then there is nothing to restore.
bool has_lapsed(const Root& root, const std::string& key);

// How reports show a key: a file by its absolute path. `key_of` undoes it.
std::string shown_key(const std::string& key);
std::string key_of(const std::string& shown);

}  // namespace assay::tuning
