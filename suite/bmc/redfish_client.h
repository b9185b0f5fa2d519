#pragma once

#include <curl/curl.h>

#include <functional>

#include "suite/bmc/bmc.h"
#include "suite/bmc/redfish_json.h"

namespace assay::suite {

struct RedfishAnswer {
    long status = 0;
    Json body;  // Null unless it is JSON. The login is hidden in it.
    std::string etag, location;

    bool ok() const { return status / 100 == 2; }
    // "status 400 (The property is read-only.)"
    std::string describe() const;
};

// One connection to one BMC. No link or redirect leads it to another address. It logs in with each request, so
// reading writes nothing, and no session is left behind. Throws BmcError and BmcLost.
class RedfishClient {
public:
    RedfishClient(const BmcRequest& request, BmcLogin login);

    // A JSON object.
    Json get(const std::string& link);
    // The members of all pages, which may be mere links. `is_enough` can stop it before the last page.
    std::vector<Json> list(const std::string& link, BmcInventory& inventory,
                           const std::function<bool(const std::vector<Json>&)>& is_enough = {});
    // The member itself, which is fetched if the list only linked to it.
    Json member(const Json& listed);
    RedfishAnswer patch(const std::string& link, const Json& body);
    RedfishAnswer post(const std::string& link, const Json& body);

private:
    std::string url_of(const std::string& link) const;
    void pin_key();
    CURLcode transfer(const std::string& url, double seconds);
    RedfishAnswer read(const std::string& link);
    RedfishAnswer send(const char* method, const std::string& link, const std::string& body = "",
                       const std::string& etag = "");
    [[noreturn]] void fail(CURLcode code, const std::string& link);
    fs::path pin_file() const;

    BmcAddress address_;
    BmcAccess access_;
    BmcLogin login_;
    double deadline_;
    std::unique_ptr<CURL, void (*)(CURL*)> curl_;
    std::string received_;
    bool logged_in_ = false;
    int failures_ = 0;
};

}  // namespace assay::suite
