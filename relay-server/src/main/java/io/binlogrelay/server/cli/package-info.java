/** The command line: arguments, output and exit codes. Start at {@code Main}, which lists a class for each command. */
@NullMarked
package io.binlogrelay.server.cli;

import org.jspecify.annotations.NullMarked;
