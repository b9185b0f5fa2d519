#include "suite/serve/trust_routes.h"

#include <httplib.h>

#include "report/base/json.h"
#include "report/sign/signed_message.h"
#include "suite/serve/protocol/trust.h"

namespace assay::suite {
namespace {

// Answers bad input with status 400 and the reason.
httplib::Server::Handler answering_with(std::function<std::string(const std::string& body)> answer) {
    return [answer = std::move(answer)](const httplib::Request& request, httplib::Response& response) {
        try {
            if (request.body.size() > 65536) throw InputError("the request is too large");
            response.set_content(answer(request.body), "text/plain");
        } catch (const InputError& error) {
            response.status = 400;
            response.set_content(error.what(), "text/plain");
        }
    };
}

}  // namespace

void add_trust_routes(httplib::Server& server, const Key& key, ParametersFor parameters_for) {
    server.Get("/settings", [key, parameters_for = std::move(parameters_for)](const httplib::Request& request,
                                                                              httplib::Response& response) {
        const std::string challenge = request.get_param_value("challenge"),
                          macs = request.get_param_value("macs");
        const MaybeText parameters = challenge.empty() ? std::nullopt : parameters_for(split(lower(macs), ","));
        if (parameters) {
            response.set_content(sign_message(key, settings_context(challenge, macs), *parameters),
                                 "application/json");
        } else {
            response.status = 404;
        }
    });
    const Challenger challenger(key);
    server.Post("/tpm/challenge", answering_with([challenger](const std::string& body) {
                    return challenger.challenge(from_json<TpmIdentity>(body, "the TPM's keys"));
                }));
    server.Post("/tpm/answer", answering_with([challenger](const std::string& body) {
                    return to_json(challenger.endorse(from_json<ChallengeAnswer>(body, "the answer")));
                }));
}

std::string collector_dhcp_option(const std::string& url) {
    return fmt::format("dhcp-option={},\"{}\"\n", collector_option, url);
}

}  // namespace assay::suite
