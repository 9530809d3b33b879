/* The subcommands of `anneal`, one file each. argv[0] is the subcommand's name. */
#pragma once

#include "base/error.h"

typedef bool CommandFunc(int argc, char **argv, GError **error);

CommandFunc cmd_convert;
CommandFunc cmd_symbolize;
