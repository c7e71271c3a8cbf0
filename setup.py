"""The package is described in setup.cfg. This only gets our .pth file into editable installs."""

from setuptools import Distribution, setup


class WithData(Distribution):
    # An editable build asks for has_data, which setuptools itself calls has_data_files.
    has_data = Distribution.has_data_files


setup(distclass=WithData)
