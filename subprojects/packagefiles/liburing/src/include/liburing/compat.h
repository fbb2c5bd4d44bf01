/* The kernel types that liburing.h uses. The headers of Linux 5.6 and later have them all. */
#pragma once

#include <linux/openat2.h>
#include <linux/time_types.h>
