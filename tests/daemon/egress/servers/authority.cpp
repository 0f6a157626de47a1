#include "tests/daemon/egress/servers/authority.hpp"

#include "common/sys/error.hpp"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <utility>
#include <vector>

namespace sandboxd::test {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

void expectSuccess(bool succeeded) {
    if (!succeeded) {
        throw Error("cannot make a test certificate");
    }
}

std::shared_ptr<EVP_PKEY> newKey() {
    return {EVP_EC_gen("P-256"), EVP_PKEY_free};
}

/// Without an issuer, it signs itself.
std::shared_ptr<X509> certify(const char* subject, EVP_PKEY* key, const Extensions& extensions, X509* issuer,
                              EVP_PKEY* issuerKey) {
    constexpr long day = 86400;
    std::shared_ptr<X509> owner(X509_new(), X509_free);
    X509* certificate = owner.get();
    issuer = issuer != nullptr ? issuer : certificate;
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(certificate), issuer == certificate ? 1 : 2);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -day);
    X509_gmtime_adj(X509_getm_notAfter(certificate), day);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(subject), -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
    X509_set_pubkey(certificate, key);
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    for (const auto& [id, value] : extensions) {
        const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
                                                        X509_EXTENSION_free);
        expectSuccess(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
    }
    expectSuccess(X509_sign(certificate, issuerKey, EVP_sha256()) > 0);
    return owner;
}

} // namespace

Authority::Authority() : key_(newKey()) {
    const Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE"},
                                {NID_key_usage, "critical,keyCertSign"},
                                {NID_subject_key_identifier, "hash"}};
    certificate_ = certify("test authority", key_.get(), extensions, nullptr, key_.get());
    const std::shared_ptr<BIO> file(BIO_new_file(certificateFile().c_str(), "w"), BIO_free);
    expectSuccess(file && PEM_write_bio_X509(file.get(), certificate_.get()) == 1);
}

TlsIdentity Authority::issue(const std::string& names) const {
    const auto key = newKey();
    const Extensions extensions{{NID_subject_alt_name, names}, {NID_authority_key_identifier, "keyid"}};
    const auto certificate = certify("test server", key.get(), extensions, certificate_.get(), key_.get());
    TlsIdentity identity(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    expectSuccess(SSL_CTX_use_certificate(identity.get(), certificate.get()) == 1 &&
                  SSL_CTX_use_PrivateKey(identity.get(), key.get()) == 1);
    return identity;
}

} // namespace sandboxd::test
