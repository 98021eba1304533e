/** The benchmark: the shipped relay beside mysqld and beside the sockets' limit. It needs Linux and gcc. */
@NullMarked
package io.binlogrelay.it.bench;

import org.jspecify.annotations.NullMarked;
