#include "suite/bmc/redfish_client.h"

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <set>

#include "report/base/clock.h"
#include "report/base/retry.h"
#include "report/sign/encoding.h"
#include "suite/bmc/secrets.h"

namespace assay::suite {
namespace {

constexpr std::size_t largest_redfish_answer = 16U << 20U;
constexpr std::size_t most_redfish_pages = 200, most_redfish_members = 20000;
constexpr int most_lost_answers = 3;

std::size_t receive_block(const char* data, std::size_t size, std::size_t count, void* text) {
    std::string& received = *static_cast<std::string*>(text);
    if (received.size() + size * count > largest_redfish_answer) return 0;
    received.append(data, size * count);
    return size * count;
}

// Unlike parse_json, this takes duplicate keys and text that is not UTF-8, both of which BMCs send.
Json parse_answer(std::string text, const BmcLogin& login) {
    std::string key;
    const auto clean = [&](int depth, Json::parse_event_t event, Json& value) {
        if (event == Json::parse_event_t::key) key = lower(value.get<std::string>());
        // An image's URL is only compared with our own, and is never shown.
        if (event == Json::parse_event_t::value && value.is_string() && key != "image") {
            const auto said = value.get<std::string>();
            value = key == "message" ? without_login(said, login) : without_password(said, login);
        }
        return depth < 32;
    };
    Json json = Json::parse(text, clean, false);
    if (json.is_discarded()) {
        std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, ' ');
        json = Json::parse(text, clean, false);
    }
    return json.is_discarded() ? Json() : json;
}

// In the form that libcurl pins. Empty if the connection had no certificate.
std::string server_key_of(CURL* curl) {
    curl_certinfo* chain = nullptr;
    curl_easy_getinfo(curl, CURLINFO_CERTINFO, &chain);
    const curl_slist* field = chain != nullptr && chain->num_of_certs > 0 ? chain->certinfo[0] : nullptr;
    while (field != nullptr && !std::string_view(field->data).starts_with("Cert:")) field = field->next;
    if (field == nullptr) return "";
    const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new_mem_buf(field->data + 5, -1), BIO_free);
    const std::unique_ptr<X509, decltype(&X509_free)> certificate(
        PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr), X509_free);
    if (!certificate) return "";
    const X509_PUBKEY* key = X509_get_X509_PUBKEY(certificate.get());
    std::string der(std::max(i2d_X509_PUBKEY(key, nullptr), 0), '\0');
    unsigned char* end = writable_octets(der);
    return i2d_X509_PUBKEY(key, &end) > 0 ? "sha256//" + base64(sha256(der)) : "";
}

}  // namespace

std::string RedfishAnswer::describe() const {
    const Json& details = list_at(body, {"error", "@Message.ExtendedInfo"});
    auto said = details.empty() ? std::nullopt : text_at(details[0], {"Message"});
    if (!said && !details.empty()) said = text_at(details[0], {"MessageId"});
    if (!said) said = text_at(body, {"error", "message"});
    return fmt::format("status {}{}", status, said ? " (" + shorten(*said, 200) + ")" : "");
}

RedfishClient::RedfishClient(const BmcRequest& request, BmcLogin login)
    : address_(request.address),
      access_(request.access),
      login_(std::move(login)),
      deadline_(now() + access_.task_seconds()),
      curl_(curl_easy_init(), curl_easy_cleanup) {
    CURL* curl = curl_.get();
    if (curl == nullptr) throw BmcLost("libcurl cannot start.");
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, address_.scheme.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");  // Some BMCs compress whether or not they are asked.
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_block);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &received_);
    if (!access_.authorities.empty()) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, access_.authorities.c_str());
        curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    } else if (address_.scheme == "https") {
        pin_key();
    }
    if (login_.user.empty()) return;
    curl_easy_setopt(curl, CURLOPT_USERNAME, login_.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, login_.password.c_str());
}

fs::path RedfishClient::pin_file() const { return fs::path(access_.pins) / address_.authority(); }

// The first contact carries no login. libcurl then checks the key before it sends anything.
void RedfishClient::pin_key() {
    CURL* curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    if (!fs::exists(pin_file())) {
        curl_easy_setopt(curl, CURLOPT_CERTINFO, 1L);
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
        const CURLcode code = transfer(url_of("/redfish/v1/"), access_.timeout);
        if (code != CURLE_OK) fail(code, "/redfish/v1/");
        const std::string key = server_key_of(curl);
        if (key.empty()) throw BmcLost("The BMC's certificate cannot be read.");
        fs::create_directories(access_.pins);
        replace_file(pin_file(), key + "\n");
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 0L);
    }
    const std::string key = trim(read_file(pin_file(), written_limit));
    if (!key.starts_with("sha256//") ||
        curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, key.c_str()) != CURLE_OK)
        throw BmcLost(pin_file().string() + ": holds no pinned key. Remove the file.");
}

std::string RedfishClient::url_of(const std::string& link) const {
    const std::string origin = address_.origin();
    std::string path = link.substr(0, link.find('#'));
    if (path.starts_with(origin + "/")) path.erase(0, origin.size());
    if (!path.starts_with('/') || path.starts_with("//"))
        throw BmcError(path.empty() ? "A link is missing from the BMC's answer."
                                    : "A link to another address was not followed.");
    return origin + replace_all(path, " ", "%20");
}

CURLcode RedfishClient::transfer(const std::string& url, double seconds) {
    if (now() > deadline_)
        throw BmcLost(fmt::format("The BMC had not given everything after {:.0f} s. Raise --bmc-timeout.",
                                  access_.task_seconds()));
    received_.clear();
    curl_easy_setopt(curl_.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(seconds * 1000));
    return curl_easy_perform(curl_.get());
}

void RedfishClient::fail(CURLcode code, const std::string& link) {
    if (code == CURLE_SSL_PINNEDPUBKEYNOTMATCH)
        throw BmcLost(fmt::format(
            "The BMC's key is not the one that was pinned, so no login was sent. If its certificate was "
            "replaced, remove {}.",
            pin_file().string()));
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        throw BmcLost(
            fmt::format("{} does not vouch for the BMC's certificate at this address. Check --bmc-ca.",
                        access_.authorities));
    const std::string why = code == CURLE_WRITE_ERROR ? "the answer is too large" : curl_easy_strerror(code);
    if (!logged_in_ || ++failures_ >= most_lost_answers)
        throw BmcLost(fmt::format("The BMC does not answer: {}. Check its address and its network.", why));
    throw BmcError(fmt::format("{}: {}.", link, why));
}

RedfishAnswer RedfishClient::send(const char* method, const std::string& link, const std::string& body,
                                  const std::string& etag) {
    CURL* curl = curl_.get();
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        curl_slist_append(nullptr, "Accept: application/json"), curl_slist_free_all);
    curl_slist_append(headers.get(), "OData-Version: 4.0");
    if (!etag.empty()) curl_slist_append(headers.get(), ("If-Match: " + printable(etag)).c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (!body.empty()) {
        curl_slist_append(headers.get(), "Content-Type: application/json");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    // Some BMCs download a whole image before they answer.
    const CURLcode code = transfer(url_of(link), access_.timeout * (body.empty() ? 1 : 4));
    RedfishAnswer answer;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    // Once the login has worked, 403 is about one resource.
    if (answer.status == 401 || (answer.status == 403 && !logged_in_)) throw refused_login();
    if (code != CURLE_OK) fail(code, link);
    logged_in_ = logged_in_ || answer.ok();
    answer.body = parse_answer(received_, login_);
    curl_header* header = nullptr;
    answer.etag = curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &header) == CURLHE_OK
                      ? header->value
                      : text_at(answer.body, {"@odata.etag"}).value_or("");
    const char* location = nullptr;
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    if (location != nullptr) answer.location = without_password(location, login_);
    return answer;
}

RedfishAnswer RedfishClient::read(const std::string& link) {
    RedfishAnswer answer;
    retry(listed_pauses({1, 3}), [&] {
        answer = send("GET", link);
        // Some BMCs want a final slash, and some want none.
        if (!answer.location.empty()) answer = send("GET", answer.location);
        return answer.status != 503 && answer.status != 429;
    });
    if (!answer.ok()) throw BmcError(fmt::format("{}: the BMC answered with {}.", link, answer.describe()));
    if (!answer.body.is_object()) throw BmcError(link + ": the answer is not a JSON object.");
    return answer;
}

Json RedfishClient::get(const std::string& link) {
    Json body = read(link).body;
    if (link_at(body, {}).empty()) body["@odata.id"] = link;
    return body;
}

std::vector<Json> RedfishClient::list(const std::string& link, BmcInventory& inventory,
                                      const std::function<bool(const std::vector<Json>&)>& is_enough) {
    std::vector<Json> members;
    std::set<std::string> pages{link}, listed;
    Json page = get(link);
    // A later page that fails does not lose the earlier ones.
    read_part(inventory, [&] {
        for (;;) {
            // AMI and OpenBMC leave the list out of an empty log.
            if (const Json& held = json_at(page, {"Members"}); !held.is_null() && !held.is_array())
                throw BmcError(link + ": has no list of members.");
            for (const Json& one : list_at(page, {"Members"})) {
                const std::string id = link_at(one, {}) + " " + text_at(one, {"Id"}).value_or("");
                if (id == " " || listed.insert(id).second) members.push_back(one);
            }
            auto next = text_at(page, {"Members@odata.nextLink"});
            if (!next) next = text_at(page, {"@odata.nextLink"});
            if (!next || list_at(page, {"Members"}).empty() || (is_enough && is_enough(members))) return;
            if (!pages.insert(*next).second || pages.size() > most_redfish_pages ||
                members.size() > most_redfish_members)
                throw BmcError(link + ": its pages do not end, so only the first ones were read.");
            page = get(*next);
        }
    });
    return members;
}

Json RedfishClient::member(const Json& listed) {
    const bool is_whole = listed.contains("Message") || (listed.contains("Id") && listed.contains("Name"));
    return is_whole ? listed : get(link_at(listed, {}));
}

RedfishAnswer RedfishClient::patch(const std::string& link, const Json& body) {
    const RedfishAnswer answer = send("PATCH", link, json_text(body), read(link).etag);
    // Some BMCs insist on If-Match, and then refuse their own weak ETag.
    return answer.status == 412 || answer.status == 428 ? send("PATCH", link, json_text(body), "*") : answer;
}

RedfishAnswer RedfishClient::post(const std::string& link, const Json& body) {
    return send("POST", link, json_text(body));
}

}  // namespace assay::suite
