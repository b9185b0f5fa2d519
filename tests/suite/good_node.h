#pragma once

#include <fmt/core.h>

#include "report/verdict/node/expectations.h"
#include "report/verdict/node/order_scope.h"
#include "report/verdict/node/verdict.h"
#include "suite/config/order_file.h"
#include "suite/health/health_watch.h"
#include "suite/inventory/inventory.h"
#include "suite/run/retest.h"
#include "tests/support.h"

namespace assay::suite {

// A made-up server that is accepted without a finding: its sysfs, its logs and its figures. A PCIe switch
// carries four GPUs (0000:2N:00.0) and four RDMA adapters (0000:3N:00.0); three NVMe drives are 0000:4N:00.0.
class GoodNode {
public:
    GoodNode();
    GoodNode(const GoodNode&) = delete;
    GoodNode& operator=(const GoodNode&) = delete;
    ~GoodNode();

    // Changes to the tree count as old until `start`, and as during the run after it.
    void put(const std::string& file, const std::string& content) const { tree_.put(file, content); }
    void pci(const std::string& address, const std::string& file, const std::string& content) const;
    void port(int number, const std::string& file, const std::string& content) const;
    void smart(int drive, std::size_t offset, int value) const;
    void log(const std::string& line) const;
    // Eight channels. A size of 0 is an empty slot.
    void fit_memory(const std::vector<int>& gibibytes) const;
    void remove(const std::string& file) const { fs::remove(tree_.path() / file); }
    void set_acs(const std::string& address) const;

    // Reads the tree, and makes the figures. The calls below do it if nobody has.
    Report& start();
    // Multiplies those figures; a retest finds them so too.
    void scale(const std::string& probe, const std::string& metric, const std::string& subject, double factor);
    void order(const std::string& text) {
        start().order = order_for_node(parse_order(text, "order.toml"), start());
    }
    // As a run ends: retests, health, verdict.
    const Report& finish();

private:
    void add_pci(const std::string& path, const char* vendor, const char* class_id, const char* driver) const;
    void add_devices() const;
    void add_figures();

    Tree tree_;
    std::string old_path_;
    std::optional<HealthWatch> watch_;
    Report report_;
};

// "reject pcie-narrow 0000:41:00.0"
std::vector<std::string> findings_in(const Verdict& verdict);

}  // namespace assay::suite
