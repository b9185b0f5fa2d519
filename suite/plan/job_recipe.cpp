#include "suite/plan/job_recipe.h"

#include <cmath>
#include <functional>
#include <set>

#include "report/base/files.h"
#include "report/import/job_output.h"
#include "report/sign/encoding.h"
#include "suite/plan/job_pattern.h"
#include "suite/plan/plan_values.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_jobs = 100;
constexpr std::size_t longest_job_name = 48;

// A recipe while its table is being read.
struct JobDraft {
    JobRecipe recipe;
    std::string place;
    std::string work;
    std::map<std::string, std::string> places;  // Of each key that it has.
};

int count_between(const Entry& entry, int least, int most) {
    const double number = number_between(entry, least, most);
    if (number == std::floor(number)) return static_cast<int>(number);
    throw InputError("{}: {} cannot be '{}'. Give a whole number.", entry.place, join(entry.path, "."),
                     entry.value);
}

// Text between double braces that is not a plain word belongs to the job, as in Go's templates.
void check_placeholders(const Entry& entry, const std::string& text) {
    static const std::vector<std::string> known{"folder", "hosts",   "host-list", "cores",
                                                "ranks",  "ranks-x", "ranks-y",   "ranks-z"};
    for (std::size_t at = 0; (at = text.find("{{", at)) != std::string::npos; ++at) {
        const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_", at + 2);
        if (end == at + 2 || end == std::string::npos || text.compare(end, 2, "}}") != 0) continue;
        const std::string name = text.substr(at + 2, end - at - 2);
        if (std::ranges::count(known, name) == 0)
            throw InputError("{}: there is no placeholder '{}'. {}", entry.place, name, suggest(name, known));
    }
}

// The keys that [job] has too.
bool set_basic_key(UserJob& job, const std::string& key, const Entry& entry) {
    if (key == "command") {
        job.command.push_back(entry.value);
    } else if (key == "units") {
        job.units = number_between(entry, 1e-9, 1e18);
    } else if (key == "unit") {
        job.unit = entry.value;
    } else if (key == "runs") {
        job.runs = static_cast<int>(number_between(entry, 1, 1000));
    } else {
        return false;
    }
    return true;
}

void set_host_counts(JobRecipe& recipe, const Entry& entry) {
    const std::string word = lower(trim(entry.value));
    if (word == "doubling") {
        recipe.doubles_hosts = true;
    } else if (parse_number<double>(word)) {
        recipe.host_counts.push_back(count_between(entry, 1, 1'000'000));
    } else if (word != "all") {
        throw InputError(R"({}: hosts cannot be '{}'. Give "all", "doubling", or a list such as [1, 2, 4].)",
                         entry.place, entry.value);
    }
}

void set_ranks_per_host(JobRecipe& recipe, const Entry& entry) {
    const std::string word = lower(trim(entry.value));
    recipe.rank_per_core = word == "cores";
    if (recipe.rank_per_core) return;
    if (!parse_number<double>(word))
        throw InputError(R"({}: ranks-per-host cannot be '{}'. Give "cores" or a number.)", entry.place,
                         entry.value);
    recipe.ranks_per_host = count_between(entry, 1, 4096);
}

std::string reader_at(const Entry& entry) {
    std::string reader = canonical_name(trim(entry.value));
    if (const auto known = job_readers(); std::ranges::count(known, reader) == 0)
        throw InputError("{}: there is no reader '{}'. {}", entry.place, entry.value, suggest(reader, known));
    return reader;
}

std::string pattern_at(const Entry& entry) {
    if (const MaybeText problem = problem_in_pattern(entry.value))
        throw InputError(R"({}: the pattern {}. Write it in single quotes, like 'tokens/s: ([\d.]+)'.)",
                         entry.place, *problem);
    return entry.value;
}

bool boolean_at(const Entry& entry) {
    if (const std::optional<bool> value = parse_boolean(trim(entry.value))) return *value;
    throw InputError("{}: {} cannot be '{}'. Give true or false.", entry.place, entry.path.back(), entry.value);
}

void add_job_input(JobRecipe& recipe, const Entry& entry) {
    // Unquoted, in.melt is two keys to TOML.
    const std::string file = join({entry.path.begin() + 3, entry.path.end()}, ".");
    if (!stays_inside(file) || contains(file, "/") || recipe.inputs.contains(file))
        throw InputError(
            R"({}: give each input as a file's name, without a folder, and its text: "in.txt" = '''...'''.)",
            entry.place);
    recipe.inputs[file] = replace_all(entry.value, "\r\n", "\n");
}

void add_job_output(JobRecipe& recipe, const Entry& entry) {
    std::vector<std::string> words(entry.path.begin() + 3, entry.path.end());
    const bool names_a_bound = words.size() > 1 && (words.back() == "relative" || words.back() == "absolute");
    const bool is_absolute = names_a_bound && words.back() == "absolute";
    if (names_a_bound) words.pop_back();
    const std::string file = join(words, ".");
    const bool is_digest = !names_a_bound && lower(trim(entry.value)) == "digest";
    if (fs::path(file).filename().empty() || (!is_digest && !parse_number<double>(trim(entry.value))))
        throw InputError(R"({}: give each output as "FILE" = "digest", or with a tolerance: "FILE" = 1e-6.)",
                         entry.place);
    check_placeholders(entry, file);
    for (const auto& other : recipe.outputs) {
        if (other.first != file && fs::path(other.first).filename() == fs::path(file).filename())
            throw InputError("{}: two outputs are named {}. Rename one.", entry.place,
                             fs::path(file).filename().string());
    }
    std::optional<Tolerance>& tolerance = recipe.outputs[file];
    if (is_digest) return;
    if (!tolerance) tolerance = Tolerance{};
    (is_absolute ? tolerance->absolute : tolerance->relative) =
        number_between(entry, 0, is_absolute ? 1e18 : 0.5);
}

using JobSetter = void (*)(JobDraft&, const Entry&);

const std::map<std::string, JobSetter>& named_job_keys() {
    // clang-format off
    static const std::map<std::string, JobSetter> keys{
        {"finish", [](JobDraft& d, const Entry& e) { d.recipe.run.finish.push_back(e.value); }},
        {"grows", [](JobDraft& d, const Entry& e) { d.recipe.grows = boolean_at(e); }},
        {"hosts", [](JobDraft& d, const Entry& e) { set_host_counts(d.recipe, e); }},
        {"inputs", [](JobDraft& d, const Entry& e) { add_job_input(d.recipe, e); }},
        {"install", [](JobDraft& d, const Entry& e) { d.recipe.install = join(split(e.value, " \r\n"), " "); }},
        {"log", [](JobDraft& d, const Entry& e) { d.recipe.run.log = e.value; }},
        {"needs", [](JobDraft& d, const Entry& e) { d.recipe.needs.push_back(e.value); }},
        {"outputs", [](JobDraft& d, const Entry& e) { add_job_output(d.recipe, e); }},
        {"prepare", [](JobDraft& d, const Entry& e) { d.recipe.run.prepare.push_back(e.value); }},
        {"ranks-per-host", [](JobDraft& d, const Entry& e) { set_ranks_per_host(d.recipe, e); }},
        {"rate", [](JobDraft& d, const Entry& e) { d.recipe.rate_pattern = pattern_at(e); }},
        {"reader", [](JobDraft& d, const Entry& e) { d.recipe.reader = reader_at(e); }},
        {"seconds", [](JobDraft& d, const Entry& e) { d.recipe.seconds = number_between(e, 0.1, 86400); }},
        {"time", [](JobDraft& d, const Entry& e) { d.recipe.time_pattern = pattern_at(e); }},
        {"work", [](JobDraft& d, const Entry& e) { d.work = trim(e.value); }},
    };
    // clang-format on
    return keys;
}

void set_unnamed_job_key(JobDraft& draft, const Entry& entry) {
    const std::string key = canonical_name(entry.path.at(1));
    if (named_job_keys().contains(key))
        throw InputError("{}: only a job with a name takes '{}'. Write [jobs.NAME] in place of [job].",
                         entry.place, key);
    if (entry.path.size() > 2)
        throw InputError("{}: a job with a name is written [jobs.{}].", entry.place, entry.path[1]);
    if (!set_basic_key(draft.recipe.run, key, entry))
        throw InputError("{}: a job has no setting '{}'. {}", entry.place, key,
                         suggest(key, {"command", "units", "unit", "runs"}));
}

void set_named_job_key(JobDraft& draft, const Entry& entry) {
    const std::string key = canonical_name(entry.path.at(2));
    if (entry.path.size() > 3 && key != "inputs" && key != "outputs")
        throw InputError(
            "{}: a job has only the tables inputs and outputs. If the job's name has a dot, put it in quotes.",
            entry.place);
    const bool is_list = contains(" command prepare finish needs hosts inputs outputs ", " " + key + " ");
    if (!draft.places.try_emplace(key, entry.place).second && !is_list)
        throw InputError("{}: {} has several values. Give one.", entry.place, key);
    if (key != "rate" && key != "time") check_placeholders(entry, entry.value);
    if (set_basic_key(draft.recipe.run, key, entry)) return;
    if (const auto setter = named_job_keys().find(key); setter != named_job_keys().end())
        return setter->second(draft, entry);
    std::vector<std::string> known{"command", "runs", "unit", "units"};
    for (const auto& row : named_job_keys()) known.push_back(row.first);
    throw InputError("{}: a job has no setting '{}'. {}", entry.place, key, suggest(key, known));
}

// A key that would have no effect is refused: its author expects one.
void check_named_job(const JobDraft& draft) {
    const JobRecipe& recipe = draft.recipe;
    const auto refuse_if = [&](bool is_wrong, const std::string& key, const char* why) {
        if (is_wrong && draft.places.contains(key))
            throw InputError("{}: job {}: {}", draft.places.at(key), recipe.name, why);
    };
    if (recipe.run.command.empty())
        throw InputError(R"({}: job {} has no command. Add one, such as command = ["./train.sh"].)",
                         draft.place, recipe.name);
    const auto is_one_string = [](const std::vector<std::string>& words) {
        return words.size() == 1 && contains(words[0], " ") && !fs::exists(words[0]);
    };
    constexpr const char* use_a_list = R"(no shell reads a command. Give a list, such as ["lmp", "-in", "x"].)";
    refuse_if(is_one_string(recipe.run.command), "command", use_a_list);
    refuse_if(is_one_string(recipe.run.prepare), "prepare", use_a_list);
    refuse_if(is_one_string(recipe.run.finish), "finish", use_a_list);
    const bool has_reader = !recipe.reader.empty();
    constexpr const char* only_one = "its rate can have only one source. Keep one of reader, rate and time.";
    refuse_if(has_reader, "rate", only_one);
    refuse_if(has_reader || !recipe.rate_pattern.empty(), "time", only_one);
    refuse_if(has_reader, "unit", "its reader knows the unit. Remove unit.");
    refuse_if(has_reader || !recipe.rate_pattern.empty(), "units", "its output gives the rate. Remove units.");
    refuse_if(!recipe.reads_output(), "log", "nothing reads its log. Add reader, rate or time.");
    refuse_if(recipe.grows && recipe.reader != "lammps" && recipe.reader != "gromacs", "grows",
              "only the readers lammps and gromacs count atoms. Remove grows.");
    refuse_if(recipe.doubles_hosts && !recipe.host_counts.empty(), "hosts",
              R"(give either "doubling" or numbers of hosts.)");
}

std::string digest_of_job(const JobRecipe& recipe) {
    std::vector<std::string> words = recipe.run.command;
    const auto add = [&](const char* key, const std::vector<std::string>& more) {
        if (!more.empty() && !more.front().empty())
            words.push_back(fmt::format("\n{} {}", key, join(more, std::string(1, '\0'))));
    };
    add("prepare", recipe.run.prepare);
    add("finish", recipe.run.finish);
    add("rate", {recipe.rate_pattern});
    add("time", {recipe.time_pattern});
    for (const auto& [file, text] : recipe.inputs) add("input", {file, text});
    return hex(sha256(join(words, std::string(1, '\0')))).substr(0, 16);
}

JobRecipe finished_recipe(JobDraft draft) {
    JobRecipe& recipe = draft.recipe;
    recipe.run.digest = draft.work.empty() ? digest_of_job(recipe) : draft.work;
    if (recipe.name.empty()) return recipe;
    check_named_job(draft);
    const std::set<int> counts(recipe.host_counts.begin(), recipe.host_counts.end());
    recipe.host_counts.assign(counts.begin(), counts.end());
    // What `prepare` builds is not there before the run.
    const std::string& program = recipe.run.command.front();
    if (recipe.needs.empty() && recipe.run.prepare.empty() && !contains(program, "{{"))
        recipe.needs = {program};
    return recipe;
}

// Empty for [job].
std::string job_name_at(const Entry& entry) {
    if (canonical_name(entry.path.front()) == "job") {
        if (entry.path.size() > 1) return {};
        throw InputError(
            R"({}: job is a table. Write [job], and below it keys such as command = ["./train.sh"].)",
            entry.place);
    }
    if (entry.path.size() < 3)
        throw InputError("{}: each job is a table with a name. Write [jobs.NAME], and its keys below that.",
                         entry.place);
    const std::string& name = entry.path[1];
    if (name.empty() || name.size() > longest_job_name || file_safe(name) != replace_all(name, ".", "-"))
        throw InputError("{}: a job cannot be named '{}'. Use up to {} letters, digits, dots and hyphens.",
                         entry.place, shorten(name, longest_job_name), longest_job_name);
    return name;
}

void for_each_template(JobRecipe& recipe, const std::function<void(std::string&)>& visit) {
    for (auto* words : {&recipe.run.command, &recipe.run.prepare, &recipe.run.finish})
        std::ranges::for_each(*words, visit);
    visit(recipe.run.log);
    for (auto& input : recipe.inputs) visit(input.second);
    for (const auto& output : std::exchange(recipe.outputs, {})) {
        std::string path = output.first;
        visit(path);
        recipe.outputs[path] = output.second;
    }
}

}  // namespace

bool is_about_a_job(const Entry& entry) {
    const std::string key = canonical_name(entry.path.front());
    return key == "job" || key == "jobs";
}

std::vector<JobRecipe> parse_jobs(const std::vector<Entry>& entries) {
    std::vector<JobDraft> drafts;
    for (const Entry& entry : entries) {
        if (!is_about_a_job(entry)) continue;
        const std::string name = job_name_at(entry);
        auto draft = std::ranges::find_if(drafts, [&](const JobDraft& d) { return d.recipe.name == name; });
        if (draft == drafts.end())
            draft = drafts.insert(draft, {.recipe = {.name = name}, .place = entry.place});
        if (drafts.size() > most_jobs)
            throw InputError("{}: a plan holds at most {} jobs. Split it.", entry.place, most_jobs);
        (name.empty() ? set_unnamed_job_key : set_named_job_key)(*draft, entry);
    }
    std::vector<JobRecipe> recipes;
    for (const JobDraft& draft : drafts) {
        if (!draft.recipe.name.empty() || !draft.recipe.run.command.empty())
            recipes.push_back(finished_recipe(draft));
    }
    return recipes;
}

JobRecipe filled_in(JobRecipe recipe, const std::map<std::string, std::string>& values) {
    for_each_template(recipe, [&](std::string& text) {
        for (const auto& value : values) text = replace_all(text, "{{" + value.first + "}}", value.second);
    });
    return recipe;
}

bool uses_folder(const JobRecipe& recipe) {
    bool found = !recipe.inputs.empty();
    JobRecipe copy = recipe;
    for_each_template(copy, [&](const std::string& text) { found = found || contains(text, "{{folder}}"); });
    return found;
}

}  // namespace assay::suite
