#include "report/sign/key.h"
#include "suite/cli/commands.h"

namespace assay::suite {
namespace {

struct KeygenOptions {
    bool json = false;
    std::string name;
};

ExitCode keygen(const KeygenOptions& options) {
    const std::string secret = options.name + ".key";
    const std::string shared = options.name + ".pub";
    for (const std::string& file : {secret, shared}) {
        if (fs::exists(fs::symlink_status(file)))
            throw InputError("{}: already exists, and a key is never replaced. Choose another name.", file);
    }
    const Key key = Key::generate();
    create_file(secret, key.private_pem(), 0600);
    create_file(shared, key.public_pem());
    if (options.json) {
        print_json({{"private_key", secret}, {"public_key", shared}, {"fingerprint", key.fingerprint()}});
    } else {
        print(fmt::format(
            "Wrote {} (keep it secret)\nWrote {} (give it to anyone who verifies your reports)\n{}\n",
            printable(secret), printable(shared), key.fingerprint()));
    }
    return exit_done;
}

}  // namespace

void add_keygen(CLI::App& app, int& status) {
    const auto [command, options] = add_command(app, "keygen", "Make an Ed25519 key pair", status, keygen);
    command->add_option("--out", options->name, "Writes NAME.key and NAME.pub")->type_name("NAME")->required();
}

}  // namespace assay::suite
