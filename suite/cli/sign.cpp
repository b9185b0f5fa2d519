#include "report/sign/folder.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct SignOptions {
    bool json = false;
    fs::path folder;
    fs::path key;
};

ExitCode sign(const SignOptions& options) {
    const Key key = Key::load_private(options.key);
    const Signing result = sign_folder(options.folder, key);
    const std::array sentences{"Added a signature", "It is already signed",
                               "No earlier signature was valid. It is now signed only"};
    if (options.json) {
        print_json({{"result", name_of(result)}, {"fingerprint", key.fingerprint()}});
    } else {
        print(wrap(fmt::format("{} by {}", sentences.at(static_cast<std::size_t>(result)), key.fingerprint()),
                   2));
    }
    return exit_done;
}

}  // namespace

void add_sign(CLI::App& app, int& status) {
    const auto [command, options] = add_command(app, "sign", "Sign a report folder as it is", status, sign);
    command->add_option("folder", options->folder, "The report folder")->type_name("DIR")->required();
    command->add_option("--key", options->key, "The private key")->type_name("FILE")->required();
}

}  // namespace assay::suite
