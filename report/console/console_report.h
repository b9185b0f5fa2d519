#pragma once

#include <functional>

#include "report/sign/folder.h"

// A signed report as lines of text, for a machine whose serial console is the only way out.
namespace assay::report {

// With CRLF line ends. Clouds keep as little as the last 64 KB of a console.
inline constexpr std::size_t console_budget = 48000;

// The whole folder if it fits. Else report.json alone, with more and more left out, and signed again by
// `reseal`.
std::string console_report(const Files& files, const std::function<void(Files&)>& reseal);

bool holds_console_report(const std::string& text);
// The last report in a console log, byte for byte. Throws InputError, naming `source`, unless it is complete.
Files recover_console_report(const std::string& log, const std::string& source);

// For `assay import`. Writes the report in `text`, which is that of the file `log`, to `folder`, a new one.
void import_console_report(const std::string& text, const fs::path& log, const fs::path& folder);

}  // namespace assay::report
