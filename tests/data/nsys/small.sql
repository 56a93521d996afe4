CREATE TABLE StringIds (id, value);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'step(float *)'), (3, 'worker');
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid, correlationId, nameId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (100, 200, 0, (1 << 48) + (5 << 24) + 6, 1, 1), (99, 201, 67, (1 << 48) + (5 << 24) + 6, 1, 1),
  (100, 200, 0, (8 << 24) + 9, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, demangledName);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (300, 900, 5 << 24, 1, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, globalPid, bytes, copyKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (300, 400, 5 << 24, 4096, 11);
CREATE TABLE ThreadNames (nameId, globalTid);
INSERT INTO ThreadNames VALUES (3, (5 << 24) + 6);
