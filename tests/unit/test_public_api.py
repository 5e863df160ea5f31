"""A name that a release has exported stays importable."""

import devkit

RELEASED_NAMES = """
    AllStatusResult Box BrowserSession Change Check DevkitError Diagnosis DiffResult DoctorResult EnsureResult
    EnvResult Finding FoundApp GcResult InitResult Line LogsResult MachineError MeasureResult PreflightResult
    ProjectError ProofResult ProofStep ProvisionResult ResumeResult SetupResult Shot ShotResult StatusResult
    StepResult StopResult TaskResult UrlResult UsageError browse browser_verbs diff_images doctor ensure env
    exec_env follow_logs gc init logs measure_image preflight prove provision_data provision_guidance
    provision_tools reset restart resume setup shot status status_all stop stop_all task url
"""


def test_every_released_name_is_exported():
    assert set(RELEASED_NAMES.split()) - set(dir(devkit)) == set()
