/* The commands. Each takes its own name and then its arguments, and returns the exit status. */
#pragma once

int command_generate(int argc, char **argv);
int command_run(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_check(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_report(int argc, char **argv);
int command_autotune(int argc, char **argv);
