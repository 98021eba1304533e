/** The replication commands. */
@NullMarked
package io.binlogrelay.protocol.command;

import org.jspecify.annotations.NullMarked;
