#include "suite/run/events.h"

#include <fcntl.h>

#include "report/base/json.h"
#include "report/base/lines.h"
#include "suite/run/supervisor/supervisor.h"

namespace assay::suite {

EventWriter::EventWriter(const std::string& file) {
    if (file.empty()) return;
    file_ = open_file(file, O_WRONLY | O_APPEND | O_CREAT);
    if (!file_)
        throw InputError("{}: cannot write to it: {}. Name another file for --events.", file,
                         last_error().message());
}

void EventWriter::write(const RunEvent& event) const {
    if (file_) std::ignore = write_all(file_.get(), to_json(event) + "\n");
}

Exit run_with_events(Command command, const std::function<void(std::string_view)>& on_output,
                     const std::function<void(const RunEvent&)>& on_event) {
    const TempFolder folder;
    Descriptor events = open_channel(folder.path() / "events");
    command.arguments.push_back("--events=" + (folder.path() / "events").string());
    Process run(command);
    for (LineBuffer lines;;) {
        std::vector<pollfd> descriptors{{events.get(), POLLIN, 0}};
        run.watch(descriptors);
        wait_for(descriptors, 3600);
        const std::optional<Exit> exit = run.exit();
        on_output(run.read_output());
        for (const std::string& line : lines.add(read_available(events)))
            on_event(from_json<RunEvent>(line, "an event"));
        if (exit) return *exit;
    }
}

}  // namespace assay::suite
