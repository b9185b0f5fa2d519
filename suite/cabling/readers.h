#pragma once

#include "report/input/text_file.h"
#include "report/record/cabling.h"
#include "report/record/health.h"
#include "suite/layer.h"

// Each reader adds to a fabric, which `arrange_fabric` then completes. They throw InputError.
namespace assay::suite {

// The output of ibnetdiscover or of lldpctl, or a topology.conf, whichever the file is.
void read_cabling_file(const fs::path& file, Cabling& cabling);
// With or without -p.
void read_ibnetdiscover(TextFile& text, Cabling& cabling);
// For topology/tree or topology/block. A block counts as a switch.
void read_topology_conf(TextFile& text, Cabling& cabling);
// With -f keyvalue. The output does not name its host.
void read_lldpctl(TextFile& text, const std::string& host, Cabling& cabling);

// `rail` is empty for a port that carries no tests.
void add_lldp_link(const std::string& host, const Nic& nic, const std::string& rail,
                   const LldpNeighbour& neighbour, Cabling& cabling);

// Drops repeats, names the devices, finds the switches' levels, and turns each link towards the spines.
void arrange_fabric(Cabling& cabling);

std::vector<PlannedCable> read_cabling_plan(const fs::path& file);

}  // namespace assay::suite
