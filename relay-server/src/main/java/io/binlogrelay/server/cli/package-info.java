/** The command line: arguments, output and exit codes of each command. */
@NullMarked
package io.binlogrelay.server.cli;

import org.jspecify.annotations.NullMarked;
