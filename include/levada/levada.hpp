#pragma once

// The whole library, but for <levada/runtime/asio.hpp>, which is slow to compile.

#include <levada/async/all.hpp>
#include <levada/async/generator.hpp>
#include <levada/async/offload.hpp>
#include <levada/async/task.hpp>
#include <levada/async/time.hpp>
#include <levada/base/buffer.hpp>
#include <levada/base/byte_size.hpp>
#include <levada/base/error.hpp>
#include <levada/base/natural.hpp>
#include <levada/base/version.hpp>
#include <levada/channel/channel.hpp>
#include <levada/data/column.hpp>
#include <levada/data/record.hpp>
#include <levada/data/record_batch.hpp>
#include <levada/data/schema.hpp>
#include <levada/graph/graph.hpp>
#include <levada/runtime/runtime.hpp>
#include <levada/runtime/simulation.hpp>
