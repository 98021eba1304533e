/** Binlog events as views over raw bytes, the events a server makes up, and where transactions begin and end. */
@NullMarked
package io.binlogrelay.protocol.binlog;

import org.jspecify.annotations.NullMarked;
