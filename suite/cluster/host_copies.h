#pragma once

#include <functional>
#include <set>

#include "report/base/process.h"
#include "suite/config/settings.h"

namespace assay::suite {

// Makes sure that every host of a group has this Assay, and an Open MPI, at one path. If a host lacks it, every
// host gets a copy for the lifetime of this object. Only the tarball's Assay can do that; any other does
// nothing here.
//
// Each copy is held by a login that waits on its input, and removes the copy when that ends. So the copies go
// even if this process is killed.
class HostCopies {
public:
    using Say = std::function<void(std::string_view)>;
    // Throws InputError.
    HostCopies(const Settings& settings, Say say);
    HostCopies(const HostCopies&) = delete;
    HostCopies& operator=(const HostCopies&) = delete;
    ~HostCopies();

    // Empty if no host needed a copy.
    const std::string& path() const { return path_; }

private:
    Command login(const std::string& host, const std::string& script) const;
    std::vector<std::string> survey(const fs::path& top);
    std::vector<std::string> start_keepers(const std::vector<std::string>& hosts);
    void give_up_on(const std::string& host, const std::string& output);
    void copy_to(const std::vector<std::string>& reached, const fs::path& top);
    void remove_copies();

    Group group_;
    Say say_;
    std::string path_;
    std::vector<std::string> lacking_;
    TempFolder folder_;
    Descriptor input_;
    std::map<std::string, Process> keepers_;
    std::set<std::string> owners_, failed_;
};

}  // namespace assay::suite
