-- MySQL 5.7.20 with gtid_mode=OFF wrote the files here from this input. The last statement fails and logs an Incident.
CREATE DATABASE d; USE d;
CREATE TABLE t (n INT AUTO_INCREMENT PRIMARY KEY, note TEXT);
CREATE TABLE isam (n INT, note TEXT) ENGINE=MyISAM;
INSERT INTO t (note) VALUES ('row');
SET binlog_format = STATEMENT;
BEGIN; INSERT INTO t (note) VALUES ('a'); INSERT INTO isam VALUES (1, ''); ROLLBACK;
BEGIN; INSERT INTO t (note) VALUES ('a'); SAVEPOINT s; INSERT INTO isam VALUES (2, ''); ROLLBACK TO s; COMMIT;
SET @v = 1; CREATE TABLE copied AS SELECT @v AS v;
SET binlog_format = ROW;
SET GLOBAL max_binlog_stmt_cache_size = 4096, GLOBAL binlog_stmt_cache_size = 4096;
connect d
INSERT INTO isam VALUES (3, REPEAT('a', 20000));
