#pragma once

#include <array>

namespace sandboxd {

/// Where distributions keep the certificate authorities that they trust, as one PEM file. A host has some of these.
inline constexpr std::array systemRootLists{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                            "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

} // namespace sandboxd
