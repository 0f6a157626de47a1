#pragma once

#include "base.hpp"
#include "tests/support/catch.hpp"
