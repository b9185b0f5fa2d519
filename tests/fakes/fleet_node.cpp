// A node of a fleet in a test's namespaces: the image's link to the collector and its duties, without the rest
// of assay-boot, which tunes and powers off its machine. It prints to dev/console in the current folder.
#include <iostream>

#include "suite/boot/fleet_duties.h"
#include "suite/boot/ssh_mesh.h"

using namespace assay::suite;

int main(int argc, char** argv) try {
    // The duties rewrite /etc/hosts and root's SSH settings.
    if (argc != 4 || !fs::exists("/etc/private-to-this-test"))
        throw std::runtime_error("only a test may start this");
    const Console console{Root(fs::current_path())};
    FleetLink link(argv[1], argv[2], argv[3], console);
    const fs::path folder = "/run/assay/reports/own";
    fs::create_directories(folder.parent_path());
    Command command{{"assay", "run", "--out=" + folder.string(), "--nonce=" + link.nonce()}};
    for (const Assignment& setting : link.join(make_ssh_key()))
        command.arguments.push_back("--" + setting.name + "=" + setting.value);
    FleetDuties duties(link, {"--key=this-boot.key", "--nonce=" + link.nonce()}, {}, console);
    run_with_events(
        command, [&](std::string_view text) { console.write(text); },
        [&](const RunEvent& event) {
            link.follow(event);
            duties.follow(event);
        });
    link.upload(UploadKind::report, folder);
    duties.finish();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
