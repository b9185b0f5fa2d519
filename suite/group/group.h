#pragma once

#include "report/record/error.h"
#include "suite/run/run.h"

namespace assay {

inline constexpr const char* member_probe = "group.host";

// The first step has each host measure itself; the others run between the hosts. Throws InputError.
Agenda make_group_agenda(const Settings& settings);

// Returns the group's report. Each host's own, sealed with `key`, goes into `files` under nodes/HOST/.
Report run_group(const Settings& settings, const Agenda& agenda, Interrupts& interrupts, const Key& key,
                 Files& files);

// What mpirun starts on each host: runs one rank of a job under its deadline, and speaks for it.
ExitCode serve_rank(const std::string& encoded_job);

}  // namespace assay
