// Asio's non-template code is compiled once, here.
#include <utility>

#include <boost/asio/impl/src.hpp>
