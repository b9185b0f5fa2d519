// How an application's result stands in a Measurement. A plan's job and `assay import` write the same form.
//
// probe    "job.command", whichever application it was. The built-in "xla.step" has the same form.
// subject  "node", for the whole job on all its hosts.
// metric   "rate": units of work a second, by the whole job, without its start-up. The unit is op/s, and
//          `params.unit` says what is counted. One run can have a rate in each of several units, such as steps
//          and nanoseconds, and the usual one for that application is the headline.
//          The latencies below, in seconds, have exactly the params of the rate at which they were served.
//          Any other metric, such as "wall-time" or "mfu", is only shown and compared.
// params   The work. Two results are ranked together only if all their params are equal. They are the names
//          below, and whatever else the output says of the work: model, input, atoms, precision, batch ...
// details  How this machine did that work, which may differ between offers: `ranks`, `threads`, `version`.
//
// A run that failed or was cut off has a "rate" with that outcome and no value.
#pragma once

namespace assay::report {

namespace job_metric {
inline constexpr const char* rate = "rate";
inline constexpr const char* wall_time = "wall-time";
// Time to the first token, and time for each later token: the median and the 99th percentile of the requests.
inline constexpr const char* ttft = "ttft";
inline constexpr const char* ttft_p99 = "ttft-p99";
inline constexpr const char* tpot = "tpot";
inline constexpr const char* tpot_p99 = "tpot-p99";
}  // namespace job_metric

namespace job_param {
// Its name in the plan, or from `assay import --job`. An import without that has the reader's name.
inline constexpr const char* job = "job";
// The reader's name, such as "lammps". Absent if no built-in reader read it.
inline constexpr const char* application = "application";
// One of `work_unit`, or the user's own word.
inline constexpr const char* unit = "unit";
// How many hosts it ran on, as a whole number. Where it is absent, a measured job ran on all the hosts of its
// report, and an imported one on an unknown number.
inline constexpr const char* hosts = "hosts";
}  // namespace job_param

namespace job_detail {
inline constexpr const char* ranks = "ranks";
inline constexpr const char* threads = "threads";
inline constexpr const char* version = "version";
// What an imported log does not say of its work, such as "model", when the user did not name the job either.
// Such a result cannot be known to be the same work as another, so it is not ranked.
inline constexpr const char* unstated = "unstated";
}  // namespace job_detail

namespace work_unit {
inline constexpr const char* tokens = "tokens";  // Generated, or trained on.
inline constexpr const char* prompt_tokens = "prompt tokens";
inline constexpr const char* total_tokens = "total tokens";  // Those of the prompts and the generated ones.
inline constexpr const char* requests = "requests";
inline constexpr const char* nanoseconds = "ns";  // Of simulated time.
inline constexpr const char* steps = "steps";
inline constexpr const char* atom_steps = "atom-steps";
// A rate of these two has the unit FLOP/s or B/s.
inline constexpr const char* flop = "FLOP";
inline constexpr const char* bytes = "bytes";
}  // namespace work_unit

}  // namespace assay::report
