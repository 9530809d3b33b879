/* The subcommands of `anneal`. argv[0] is the subcommand's name. */
#pragma once

#include "base/error.h"

typedef bool CommandFunc(int argc, char **argv, GError **error);

CommandFunc cmd_convert;
CommandFunc cmd_symbolize;
CommandFunc cmd_server;
CommandFunc cmd_queue;
CommandFunc cmd_backup;
CommandFunc cmd_restore;
CommandFunc cmd_move;
CommandFunc cmd_token;
CommandFunc cmd_owner;
CommandFunc cmd_audit;
CommandFunc cmd_register;
CommandFunc cmd_pull;
CommandFunc cmd_status;
CommandFunc cmd_versions;
CommandFunc cmd_pin;
CommandFunc cmd_unpin;
CommandFunc cmd_exclude;
CommandFunc cmd_unregister;
CommandFunc cmd_gains;
CommandFunc cmd_report;
CommandFunc cmd_work;
CommandFunc cmd_import;
CommandFunc cmd_stacks;
CommandFunc cmd_profile;
CommandFunc cmd_hosts;
