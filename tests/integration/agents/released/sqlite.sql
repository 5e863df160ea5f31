BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('01a2fd97-f18a-7272-80bc-1392bcf26253','1',1799550923146,1799550923146,'devkit');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE devkit_chatter (
	family TEXT, 
	route TEXT
);
CREATE TABLE devkit_entries (
	thread TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	ends INTEGER, 
	body TEXT, 
	PRIMARY KEY (thread, seq)
);
INSERT INTO "devkit_entries" VALUES('T-57f9214f42d4',1,NULL,'{"kind":"user","text":"count","seq":1,"at":1799550924.3589954}');
INSERT INTO "devkit_entries" VALUES('T-57f9214f42d4',2,NULL,'{"kind":"tool_call","text":"{\"command\":\"echo 42\"}","seq":2,"at":1799550924.9136631,"tool":"shell_command","call":"call_1"}');
INSERT INTO "devkit_entries" VALUES('T-57f9214f42d4',3,NULL,'{"kind":"tool_result","text":"[stdout]\n42\n","seq":3,"at":1799550924.9272363,"tool":"shell_command","call":"call_1"}');
INSERT INTO "devkit_entries" VALUES('T-57f9214f42d4',4,1,'{"kind":"assistant","text":"it is 42","seq":4,"at":1799550924.9740145}');
INSERT INTO "devkit_entries" VALUES('T-def135ff896a',1,NULL,'{"kind":"user","text":"run both","seq":1,"at":1799550924.9896858}');
INSERT INTO "devkit_entries" VALUES('T-43d6d1e6678b',1,NULL,'{"kind":"user","text":"think","seq":1,"at":1799550924.9911237}');
INSERT INTO "devkit_entries" VALUES('T-def135ff896a',2,NULL,'{"kind":"tool_call","text":"{\"command\":\"echo finished | tee -a quick\"}","seq":2,"at":1799550925.0816865,"tool":"shell_command","call":"call_4"}');
INSERT INTO "devkit_entries" VALUES('T-def135ff896a',3,NULL,'{"kind":"tool_call","text":"{\"command\":\"echo started >> slow; exec sleep 600\"}","seq":3,"at":1799550925.0818288,"tool":"shell_command","call":"call_5"}');
INSERT INTO "devkit_entries" VALUES('T-def135ff896a',4,NULL,'{"kind":"tool_result","text":"[stdout]\nfinished\n","seq":4,"at":1799550925.1177833,"tool":"shell_command","call":"call_4"}');
INSERT INTO "devkit_entries" VALUES('T-43d6d1e6678b',2,NULL,'{"kind":"user","text":"sent during the turn","seq":2,"at":1799550925.122386}');
INSERT INTO "devkit_entries" VALUES('T-200688b95f37',1,NULL,'{"kind":"user","text":"sent after the kill","seq":1,"at":1799550926.2011592}');
CREATE TABLE devkit_format (
	version INTEGER NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "devkit_format" VALUES(1);
CREATE TABLE devkit_history (
	id INTEGER NOT NULL, 
	thread TEXT, 
	messages BLOB, 
	PRIMARY KEY (id)
);
INSERT INTO "devkit_history" VALUES(1,'T-57f9214f42d4',X'5b7b227061727473223a5b7b22636f6e74656e74223a22636f756e74222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32342e3430303339345a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(2,'T-57f9214f42d4',X'5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2034325c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f31222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f31222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32342e3834313038375a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a32342e3831323336375a222c226475726174696f6e223a225054302e30393931383253222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f32222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439372d663765372d373636392d393133622d306565636239633938373230222c22636f6e766572736174696f6e5f6964223a2230316132666439372d663765372d373636392d393133622d306565643635383864306266222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(3,'T-57f9214f42d4',X'5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c22636f6e74656e74223a225b7374646f75745d5c6e34325c6e222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f31222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226d65746164617461223a6e756c6c2c2274696d657374616d70223a22323032372d30312d31305430333a31353a32342e3932393230305a222c226f7574636f6d65223a2273756363657373222c227265747279223a6e756c6c2c22616e7377657265645f6279223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d72657475726e227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(4,'T-57f9214f42d4',X'5b7b227061727473223a5b7b22636f6e74656e74223a226974206973203432222c226964223a226d73675f31222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c226369746174696f6e73223a6e756c6c2c22706172745f6b696e64223a2274657874227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32342e3936333439315a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a32342e3934333934325a222c226475726174696f6e223a225054302e303139373553222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f33222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439372d663765372d373636392d393133622d306565636239633938373230222c22636f6e766572736174696f6e5f6964223a2230316132666439372d663765372d373636392d393133622d306565643635383864306266222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(5,'T-43d6d1e6678b',X'5b7b227061727473223a5b7b22636f6e74656e74223a227468696e6b222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32352e3033333237365a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(6,'T-def135ff896a',X'5b7b227061727473223a5b7b22636f6e74656e74223a2272756e20626f7468222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32352e3033333432375a222c22706172745f6b696e64223a22757365722d70726f6d7074227d5d2c2274696d657374616d70223a6e756c6c2c22696e737472756374696f6e73223a6e756c6c2c226b696e64223a2272657175657374222c2272756e5f6964223a6e756c6c2c22636f6e766572736174696f6e5f6964223a6e756c6c2c226d65746164617461223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
INSERT INTO "devkit_history" VALUES(7,'T-def135ff896a',X'5b7b227061727473223a5b7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2066696e6973686564207c20746565202d6120717569636b5c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f34222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f34222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d2c7b22746f6f6c5f6e616d65223a227368656c6c5f636f6d6d616e64222c2261726773223a227b5c22636f6d6d616e645c223a205c226563686f2073746172746564203e3e20736c6f773b206578656320736c656570203630305c227d222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f35222c22746f6f6c5f6b696e64223a6e756c6c2c2275695f7669736962696c697479223a6e756c6c2c226964223a2266635f63616c6c5f35222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f64657461696c73223a6e756c6c2c22706172745f6b696e64223a22746f6f6c2d63616c6c227d5d2c227573616765223a7b22696e7075745f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c2263616368655f77726974655f31685f746f6b656e73223a302c2263616368655f726561645f746f6b656e73223a302c226f75747075745f746f6b656e73223a302c22756e6d656173757265645f7265717565737473223a312c226f75747075745f726561736f6e696e675f746f6b656e73223a302c22696e7075745f617564696f5f746f6b656e73223a302c2263616368655f617564696f5f726561645f746f6b656e73223a302c226f75747075745f617564696f5f746f6b656e73223a302c22617564696f5f7365636f6e6473223a302e302c2264657461696c73223a7b7d2c22636f7374223a6e756c6c7d2c226d6f64656c5f6e616d65223a227363726970746564222c226d6f64656c5f6964223a226f70656e61693a7363726970746564222c2274696d657374616d70223a22323032372d30312d31305430333a31353a32352e3037353731335a222c22726571756573745f74696d657374616d70223a22323032372d30312d31305430333a31353a32352e3036383339395a222c226475726174696f6e223a225054302e30303735353153222c226b696e64223a22726573706f6e7365222c2270726f76696465725f6e616d65223a226f70656e6169222c2270726f76696465725f75726c223a22687474703a2f2f3132372e302e302e313a33353131312f76312f222c2270726963696e675f70726f7669646572223a6e756c6c2c2263616e6f6e6963616c5f73797374656d223a226f70656e6169222c2270726f76696465725f64657461696c73223a7b2266696e6973685f726561736f6e223a22636f6d706c65746564222c2274696d657374616d70223a22313937302d30312d30315430303a30303a30315a227d2c2270726f76696465725f726573706f6e73655f6964223a22726573705f36222c2266696e6973685f726561736f6e223a2273746f70222c2272756e5f6964223a2230316132666439372d663866362d373030392d626431382d376130336233643964306232222c22636f6e766572736174696f6e5f6964223a2230316132666439372d663866362d373030392d626431382d376130343632356439396531222c226d65746164617461223a6e756c6c2c22776f726b73706163655f726566223a7b2270726f7669646572223a226c6f63616c222c226964223a222f636865636b6f7574227d2c22686973746f72795f646967657374223a6e756c6c2c226661696c65645f617474656d707473223a6e756c6c2c227374617465223a22636f6d706c657465227d5d');
CREATE TABLE devkit_images (
	id TEXT NOT NULL, 
	media_type TEXT, 
	data BLOB, 
	PRIMARY KEY (id)
);
CREATE TABLE devkit_threads (
	id TEXT NOT NULL, 
	"key" TEXT, 
	label TEXT, 
	color TEXT, 
	title TEXT, 
	"plan" TEXT, 
	worker TEXT, 
	state TEXT, 
	parent TEXT, 
	family TEXT, 
	origin TEXT, 
	queue TEXT, 
	env TEXT, 
	created DOUBLE, 
	updated DOUBLE, 
	seq INTEGER, 
	mail INTEGER, 
	taken INTEGER, 
	answered INTEGER, 
	lease TEXT, 
	beat INTEGER, 
	attempts INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "devkit_threads" VALUES('T-57f9214f42d4','idle','Test',NULL,'count','{"agent":{"key":"idle","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":["shell_command"],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/idle"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}','host:cccccccc','idle',NULL,'T-57f9214f42d4','cccccccccccccccccccccccccccccccc','cccccccccccccccccccccccccccccccc','3720eb8f3270ab769c1b0cc1',1799550924.3164332,1799550924.9730473,4,1,1,1,NULL,0,0);
INSERT INTO "devkit_threads" VALUES('T-def135ff896a','shell','Test',NULL,'run both','{"agent":{"key":"shell","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":["shell_command"],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/shell"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}','host:cccccccc','running',NULL,'T-def135ff896a','cccccccccccccccccccccccccccccccc','cccccccccccccccccccccccccccccccc','3720eb8f3270ab769c1b0cc1',1799550924.3416081,1799550925.1174822,4,1,1,0,'0f126faaaa494046a7bd9513f740eb6d',1,1);
INSERT INTO "devkit_threads" VALUES('T-43d6d1e6678b','thinking','Test',NULL,'think','{"agent":{"key":"thinking","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":true,"mcpServers":[],"tools":[],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/thinking"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}','host:cccccccc','running',NULL,'T-43d6d1e6678b','cccccccccccccccccccccccccccccccc','cccccccccccccccccccccccccccccccc','3720eb8f3270ab769c1b0cc1',1799550924.3500025,1799550925.1221583,2,2,1,0,'05720956765b41ceadc3e97bc5a9fea7',1,1);
INSERT INTO "devkit_threads" VALUES('T-200688b95f37','queued','Test',NULL,'sent after the kill','{"agent":{"key":"queued","definition":{"label":"Test","description":"A test","color":null,"model":null,"serverOnly":false,"mcpServers":[],"tools":[],"draft":false,"instructions":"Be a test."},"source":"workspace","folder":"/checkout/.amp/agents/queued"},"model":"openai/scripted","above":[],"depth":0,"hosted":null,"starter":null}',NULL,'queued',NULL,'T-200688b95f37','cccccccccccccccccccccccccccccccc','cccccccccccccccccccccccccccccccc','3720eb8f3270ab769c1b0cc1',1799550924.3558512,1799550926.2007971,1,1,0,0,NULL,0,0);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('4A093C29BB7F6E3300AEC60AF1BE0776','cccccccccccccccccccccccccccccccc',NULL,NULL,NULL,NULL,1,0,0.5,1799550923222,1799550923197,'devkit',NULL,NULL,NULL,NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_input" VALUES('01a2fd97-f648-75f6-b49e-3cc21c4f8837','gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULTU3ZjkyMTRmNDJkNJSFlIwGa3dhcmdzlH2UdS4=',1799550924366);
INSERT INTO "workflow_input" VALUES('01a2fd97-f8bd-75a8-8df6-a5629197bda0','gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULWRlZjEzNWZmODk2YZSFlIwGa3dhcmdzlH2UdS4=',1799550924990);
INSERT INTO "workflow_input" VALUES('01a2fd97-f8bf-7666-8b87-99aa4e9e7481','gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULTQzZDZkMWU2Njc4YpSFlIwGa3dhcmdzlH2UdS4=',1799550924991);
INSERT INTO "workflow_input" VALUES('01a2fd97-fd79-7139-a279-da1bbf947422','gAWVKgAAAAAAAAB9lCiMBGFyZ3OUjA5ULTIwMDY4OGI5NWYzN5SFlIwGa3dhcmdzlH2UdS4=',1799550926202);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000)
);
INSERT INTO "workflow_output" VALUES('01a2fd97-f648-75f6-b49e-3cc21c4f8837','gAVOLg==',NULL,1799550924388);
INSERT INTO "workflow_output" VALUES('01a2fd97-f8bd-75a8-8df6-a5629197bda0','gAVOLg==',NULL,1799550925023);
INSERT INTO "workflow_output" VALUES('01a2fd97-f8bf-7666-8b87-99aa4e9e7481','gAVOLg==',NULL,1799550925029);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (unixepoch('subsec') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('01a2fd97-f648-75f6-b49e-3cc21c4f8837','SUCCESS','thread_has_mail',NULL,NULL,NULL,NULL,NULL,NULL,'cccccccccccccccccccccccccccccccc',1799550924363,1799550924387,'1',NULL,NULL,NULL,1,'cccccccccccccccccccccccccccccccc',NULL,NULL,NULL,1799550924378,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799550924387,'null',NULL,NULL,0,'devkit','01a2fd97-f648-75f6-b49e-3cc32fcad557',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2fd97-f8bd-75a8-8df6-a5629197bda0','SUCCESS','thread_has_mail',NULL,NULL,NULL,NULL,NULL,NULL,'cccccccccccccccccccccccccccccccc',1799550924990,1799550925022,'1',NULL,NULL,NULL,1,'cccccccccccccccccccccccccccccccc',NULL,NULL,NULL,1799550925009,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799550925022,'null',NULL,NULL,0,'devkit','01a2fd97-f8be-761d-949a-a1655d621293',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2fd97-f8bf-7666-8b87-99aa4e9e7481','SUCCESS','thread_has_mail',NULL,NULL,NULL,NULL,NULL,NULL,'cccccccccccccccccccccccccccccccc',1799550924991,1799550925024,'1',NULL,NULL,NULL,1,'cccccccccccccccccccccccccccccccc',NULL,NULL,NULL,1799550925009,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1799550925024,'null',NULL,NULL,0,'devkit','01a2fd97-f8bf-7666-8b87-99ab66511582',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01a2fd97-fd79-7139-a279-da1bbf947422','ENQUEUED','thread_has_mail',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1799550926201,1799550926201,'1',NULL,NULL,NULL,0,'cccccccccccccccccccccccccccccccc',NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'devkit','01a2fd97-fd79-7139-a279-da1cc7790d44',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX ix_devkit_chatter_family ON devkit_chatter (family);
CREATE INDEX ix_devkit_history_thread ON devkit_history (thread);
CREATE INDEX ix_devkit_threads_updated ON devkit_threads (updated);
CREATE INDEX ix_devkit_threads_parent ON devkit_threads (parent);
CREATE INDEX ix_devkit_threads_origin ON devkit_threads (origin);
CREATE INDEX ix_devkit_threads_state ON devkit_threads (state);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
