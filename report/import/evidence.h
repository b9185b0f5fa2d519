#pragma once

#include "report/import/output.h"

// Readers of what a machine says about itself. Each returns whether the file is of its kind.
namespace assay::report {

bool import_nvidia_smi(const ToolOutput& output, Imported& imported);
bool import_dmidecode(const ToolOutput& output, Imported& imported);
bool import_lspci(const ToolOutput& output, Imported& imported);
bool import_kernel_log(const ToolOutput& output, Imported& imported);

// Throws InputError if that source has been read already, as a report is of one machine.
void add_source(const ToolOutput& output, const char* source, Imported& imported);
// A sign of a hypervisor outweighs the lack of one.
void note_platform(Imported& imported, bool is_virtual);
// By a system's maker and product, as DMI gives them.
bool is_virtual_product(const std::string& name);

}  // namespace assay::report
