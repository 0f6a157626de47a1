#include "daemon/http/tls_authority.hpp"

#include "daemon/http/tls_session.hpp"
#include "daemon/relay/ip_address.hpp"

#include <cstdint>
#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxd::net {
namespace {

/// A named sandbox may run for years, and the clock may be set back meanwhile.
constexpr int validDaysBefore = 2;
constexpr int validDaysAfter = 3650;

using Extensions = std::vector<std::pair<int, std::string>>;

void requireMade(bool done) {
    if (!done) {
        throwTlsError("make a certificate");
    }
}

std::shared_ptr<EVP_PKEY> newTlsKey() {
    std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
    requireMade(key != nullptr);
    return key;
}

/// With no `issuer`, it is its own. Strict clients want the identifiers of both keys.
std::shared_ptr<X509> certify(EVP_PKEY* key, std::string_view role, Extensions extensions, X509* issuer,
                              EVP_PKEY* issuersKey) {
    std::shared_ptr<X509> made(X509_new(), X509_free);
    X509* const subject = made.get();
    issuer = issuer != nullptr ? issuer : subject;
    std::uint64_t serial = 0;
    requireMade(subject != nullptr && RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
    const std::string name = fmt::format("sandboxd {} {:016x}", role, serial);
    requireMade(X509_set_version(subject, X509_VERSION_3) == 1 &&
                ASN1_INTEGER_set_uint64(X509_get_serialNumber(subject), serial | 1U) == 1 &&
                X509_time_adj_ex(X509_getm_notBefore(subject), -validDaysBefore, 0, nullptr) != nullptr &&
                X509_time_adj_ex(X509_getm_notAfter(subject), validDaysAfter, 0, nullptr) != nullptr &&
                X509_NAME_add_entry_by_NID(X509_get_subject_name(subject), NID_commonName, MBSTRING_ASC,
                                           reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
                X509_set_issuer_name(subject, X509_get_subject_name(issuer)) == 1 &&
                X509_set_pubkey(subject, key) == 1);
    extensions.emplace_back(NID_subject_key_identifier, "hash");
    extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
    for (const auto& [kind, value] : extensions) {
        const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                                        X509_EXTENSION_free);
        requireMade(extension && X509_add_ext(subject, extension.get(), -1) == 1);
    }
    requireMade(X509_sign(subject, issuersKey, EVP_sha256()) > 0);
    return made;
}

std::string pemOf(X509* certificate) {
    const std::shared_ptr<BIO> text(BIO_new(BIO_s_mem()), BIO_free);
    requireMade(text && PEM_write_bio_X509(text.get(), certificate) == 1);
    char* start = nullptr;
    const long size = BIO_get_mem_data(text.get(), &start);
    return {start, static_cast<std::size_t>(size)};
}

/// A client that offers only other protocols is told so in the handshake.
int chooseHttp1(SSL*, const unsigned char** chosen, unsigned char* chosenSize, const unsigned char* offered,
                unsigned offeredSize, void*) {
    static constexpr std::string_view spoken = "\x08http/1.1\x08http/1.0";
    const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosenSize,
                                            reinterpret_cast<const unsigned char*>(spoken.data()), spoken.size(),
                                            offered, offeredSize);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

} // namespace

TlsAuthority::TlsAuthority()
    : key_(newTlsKey()),
      own_(certify(key_.get(), "authority",
                   {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}},
                   nullptr, key_.get())),
      pem_(pemOf(own_.get())) {}

SSL_CTX* TlsAuthority::contextFor(const std::string& host) {
    if (const auto kept = contexts_.find(host); kept != contexts_.end()) {
        return kept->second.get();
    }
    const auto key = newTlsKey();
    const auto issued = certify(key.get(), "host",
                                {{NID_basic_constraints, "critical,CA:FALSE"},
                                 {NID_key_usage, "critical,digitalSignature"},
                                 {NID_ext_key_usage, "serverAuth"},
                                 {NID_subject_alt_name, (IpAddress::parse(host) ? "IP:" : "DNS:") + host}},
                                own_.get(), key_.get());
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    tuneTlsContext(context.get());
    requireMade(SSL_CTX_use_certificate(context.get(), issued.get()) == 1 &&
                SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1);
    SSL_CTX_set_alpn_select_cb(context.get(), chooseHttp1, nullptr);
    // A workload's handshakes must leave nothing behind in the daemon.
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_num_tickets(context.get(), 0);
    // The fastest first: these bytes never leave the machine.
    SSL_CTX_set_ciphersuites(context.get(),
                             "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    return contexts_.emplace(host, context).first->second.get();
}

} // namespace sandboxd::net
